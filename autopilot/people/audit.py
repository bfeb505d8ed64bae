"""The audit trail of people's decisions."""

from typing import Any

from autopilot.models import AuditEntry

# The `by` of an action: the owner, and the door that they came through.
COMMAND_LINE = "owner (command line)"
LOCAL_API = "owner (API)"
CONSOLE = "owner (console)"


def record(by: str, action: str, subject: object, **detail: Any) -> None:
    """Call inside the `write()` that makes the change, so that neither exists without the other."""
    AuditEntry.objects.create(actor=by, action=action, subject=str(subject), detail=detail)


def entry_as_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "at": entry.at.isoformat(),
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
        "detail": entry.detail,
    }
