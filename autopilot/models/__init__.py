"""The node's state. Models only describe it: the functions of `setup` and `invocations` change it."""

from autopilot.models.capabilities import (
    Audience,
    Bar,
    Capability,
    Embedding,
    Grant,
    Mode,
    Revision,
    Service,
    Stop,
)
from autopilot.models.clients import ClientToken, Consent, OAuthClient
from autopilot.models.identities import Identity, Role
from autopilot.models.invocations import PENDING, UNFINISHED, Invocation, State, WaitingFor
from autopilot.models.records import AuditEntry, Setting, UsedKey
from autopilot.models.rules import Rule, Spending, Then
from autopilot.models.sign_ins import PendingSignIn, SignIn

__all__ = [
    "PENDING",
    "UNFINISHED",
    "Audience",
    "AuditEntry",
    "Bar",
    "Capability",
    "ClientToken",
    "Consent",
    "Embedding",
    "Grant",
    "Identity",
    "Invocation",
    "Mode",
    "OAuthClient",
    "PendingSignIn",
    "Revision",
    "Role",
    "Rule",
    "Service",
    "Setting",
    "SignIn",
    "Spending",
    "State",
    "Stop",
    "Then",
    "UsedKey",
    "WaitingFor",
]
