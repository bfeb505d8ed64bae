"""The node's state. Models only describe it: the functions of `access` and `invocations` change it."""

from autopilot.models.capabilities import Audience, Capability, Grant, Mode, Revision, Service
from autopilot.models.identities import Identity, Role
from autopilot.models.invocations import PENDING, UNFINISHED, Invocation, State, WaitingFor
from autopilot.models.records import AuditEntry, Setting

__all__ = [
    "PENDING",
    "UNFINISHED",
    "Audience",
    "AuditEntry",
    "Capability",
    "Grant",
    "Identity",
    "Invocation",
    "Mode",
    "Revision",
    "Role",
    "Service",
    "Setting",
    "State",
    "WaitingFor",
]
