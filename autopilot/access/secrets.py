"""The name under which backends that others wrote read a secret."""

from autopilot.services.secrets import secret_value as secret_value
