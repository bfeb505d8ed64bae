"""A capability's policy: its mode, audience and limits."""

from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.errors import Invalid
from autopilot.models import Audience, Capability, Mode
from autopilot.options import Option, never, only, when_raised
from autopilot.services.secrets import missing_secrets, stored_secret_names

MAX_LIFETIME_SECONDS = 30 * 24 * 3600


def _check_select(expression: str) -> None:
    import jmespath

    try:
        jmespath.compile(expression)
    except (ValueError, RecursionError):
        raise Invalid("select must be a JMESPath expression, such as body[].{id: id, name: name}.") from None


TERMS_OPTIONS = (
    Option(
        "mode", "text", "Mode", "Who starts a call: you, you when asked, or the node.", choices=Mode.values
    ),
    Option(
        "auto_up_to",
        "text",
        "Auto up to",
        "With the mode ask: calls up to this letter run.",
        choices=("r", "w"),
    ),
    Option("access", "text", "Audience", "Who needs no grant from you.", choices=Audience.values),
    Option("max_concurrent", "integer", "Calls at once", range=(1, 10_000), loosens=when_raised),
    Option("timeout", "number", "Timeout in seconds", metavar="SECONDS", range=(0.1, 3600), loosens=never),
    Option(
        "max_per_hour",
        "integer",
        "Calls an hour, each",
        "For one requester and one tool. 0 is no limit.",
        range=(0, 1_000_000_000),
    ),
    Option(
        "max_total_per_hour",
        "integer",
        "Calls an hour, in all",
        "All requesters together, counted for each tool. 0 is no limit. Unset: 100 if open to anyone.",
        range=(0, 1_000_000_000),
    ),
    Option(
        "expires_after",
        "integer",
        "Requests expire after",
        "In seconds. Unset: a day.",
        "SECONDS",
        range=(1, MAX_LIFETIME_SECONDS),
        loosens=never,
    ),
    Option(
        "select",
        "text",
        "Default select",
        "A JMESPath expression: the part of the output that an agent gets unless it asks for another.",
        "JMESPATH",
        loosens=never,
        validate=_check_select,
    ),
)


def terms_of(tool: Capability) -> dict[str, Any]:
    """By the names of the options."""
    return only(vars(tool) | {"access": tool.audience}, TERMS_OPTIONS)


def policy_as_json(capability: Capability) -> dict[str, Any]:
    """All that the owner may want to know of a tool, readiness included."""
    revision = capability.revision
    readiness = readiness_of(revision)
    return {
        "id": capability.id,
        "tool": capability.tool,
        "service": capability.service.name if capability.service else None,
        "kind": revision.kind,
        "operation": capability.operation,
        "revision": revision.number,
        "letter": revision.letter,
        "marker": revision.marker,
        "confirmed": revision.confirmed,
        "mode": capability.mode,
        "auto_up_to": capability.auto_up_to or None,
        "effective_mode": capability.effective_mode,
        "access": capability.audience,
        "max_concurrent": capability.max_concurrent,
        "max_per_hour": capability.max_per_hour or None,
        "max_total_per_hour": capability.total_per_hour or None,
        "timeout": capability.timeout,
        "expires_after": capability.expires_after,
        "select": capability.select,
        "secrets": list(readiness.secrets),
        "ready": readiness.ready,
        "needs": readiness.waiting_for,
        "problem": readiness.problem or None,
    }


def secrets_as_json() -> list[dict[str, Any]]:
    """Every secret that is stored or that a tool needs: names only."""
    users: dict[str, set[str]] = {name: set() for name in stored_secret_names()}
    stored = set(users)
    for capability in Capability.objects.shared().for_listing():
        for name in readiness_of(capability.revision).secrets:
            users.setdefault(name, set()).add(str(capability.service))
    missing = missing_secrets(users)
    return [
        {
            "name": name,
            "set": name not in missing,
            "source": "file" if name in stored else None if name in missing else "environment",
            "used_by": sorted(services),
        }
        for name, services in sorted(users.items())
    ]
