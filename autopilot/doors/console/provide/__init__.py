"""Providing a capability: the choice of backend, and the pages of those that the autopilot holds."""
