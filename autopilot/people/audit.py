"""The audit trail of people's decisions."""

from typing import Any

from autopilot.models import AuditEntry
from autopilot.people.actors import Actor


def record(by: Actor | str, action: str, subject: object, **detail: Any) -> None:
    """Call inside the `write()` that makes the change, so that neither exists without the other."""
    AuditEntry.objects.create(actor=str(by), action=action, subject=str(subject), detail=detail)


def entry_as_json(entry: AuditEntry) -> dict[str, Any]:
    return {
        "at": entry.at.isoformat(),
        "actor": entry.actor,
        "action": entry.action,
        "subject": entry.subject,
        "detail": entry.detail,
    }
