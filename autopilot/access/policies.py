"""A capability's policy: its mode, audience and limits."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.grants import withdraw_grants_outside_audience
from autopilot.errors import Invalid, NotReady
from autopilot.models import Audience, Capability, Mode, WaitingFor
from autopilot.people import audit
from autopilot.services.secrets import missing_secrets, stored_secret_names
from autopilot.store import write
from autopilot.terms_version import terms_changed

MAX_LIFETIME_SECONDS = 30 * 24 * 3600

# The least and the most of each limit. An hourly limit of 0 means none.
LIMIT_RANGES: dict[str, tuple[float, float]] = {
    "max_concurrent": (1, 10_000),
    "max_per_hour": (0, 1_000_000_000),
    "max_total_per_hour": (0, 1_000_000_000),
    "timeout": (0.1, 3600),
    "expires_after": (1, MAX_LIFETIME_SECONDS),
}


@dataclass(frozen=True)
class PolicyChange:
    """The settings to change. None keeps a setting."""

    mode: str | None = None
    auto_up_to: str | None = None
    audience: str | None = None
    max_concurrent: int | None = None
    max_per_hour: int | None = None
    max_total_per_hour: int | None = None
    timeout: float | None = None
    expires_after: int | None = None

    def __post_init__(self) -> None:
        choices = {"mode": Mode.values, "auto_up_to": ["r", "w"], "audience": Audience.values}
        for name, value in asdict(self).items():
            if value is None:
                continue
            if name in choices and value not in choices[name]:
                raise Invalid(f"{_in_words(name)} must be one of {', '.join(choices[name])}.")
            if name in LIMIT_RANGES and not LIMIT_RANGES[name][0] <= value <= LIMIT_RANGES[name][1]:
                least, most = LIMIT_RANGES[name]
                raise Invalid(f"{_in_words(name)} must be between {least:,} and {most:,}.")
        if self.auto_up_to and self.mode not in (None, Mode.ASK):
            raise Invalid(
                "auto-up-to goes with the mode ask: calls up to that letter run, the rest asks you."
            )

    def as_fields(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        if self.auto_up_to:
            fields["mode"] = Mode.ASK
        elif self.mode:
            fields["auto_up_to"] = ""  # Whoever says "ask" and no more means: ask about everything.
        return fields


def set_policy(capabilities: Sequence[Capability], change: PolicyChange, *, by: str) -> None:
    """Change all of them or none. The objects passed in are updated too."""
    fields = change.as_fields()
    if not fields:
        return
    with write():
        if fields.get("mode") in (Mode.ASK, Mode.AUTO):
            for capability in capabilities:
                _check_ready(capability, fields["mode"])
        ids = (capability.id for capability in capabilities)
        while batch := list(islice(ids, 500)):
            Capability.objects.filter(id__in=batch).update(**fields)
        if "audience" in fields:
            withdraw_grants_outside_audience()
        subject = capabilities[0] if len(capabilities) == 1 else capabilities[0].service
        audit.record(by, "policy", subject, tools=[each.tool for each in capabilities], **fields)
        terms_changed()
    for capability in capabilities:
        for name, value in fields.items():
            setattr(capability, name, value)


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


def _check_ready(capability: Capability, mode: str) -> None:
    readiness = readiness_of(capability.revision)
    # A sign-in can lapse at any time, so a missing one only makes calls wait.
    if readiness.waiting_for not in (None, WaitingFor.SIGN_IN):
        raise NotReady(f"{capability.tool} cannot be set to {mode} yet. {readiness.problem}")


def _in_words(field: str) -> str:
    return "access" if field == "audience" else field.replace("_", "-")
