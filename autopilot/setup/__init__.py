"""Every change of services and terms. Each is an action that can be planned before it is applied."""
