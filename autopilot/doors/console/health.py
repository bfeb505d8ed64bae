"""Which tools need the owner: a secret, a sign-in or a review."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

from django.core.cache import cache

from autopilot.access.backend import Readiness, readiness_of
from autopilot.doors.console.pages import version_of
from autopilot.models import Capability, Mode, WaitingFor
from autopilot.services.secrets import secrets_version
from autopilot.setup.kinds import kind_of
from autopilot.terms_version import terms_version

# A change of terms or of secrets shows at once. This is for the rest, such as a sign-in that expires.
_SECONDS = 60
_NEEDS: dict[WaitingFor | None, str] = {
    WaitingFor.SECRET: "a secret",
    WaitingFor.SIGN_IN: "a sign-in",
    WaitingFor.REVIEW: "a review",
}


@dataclass
class Trouble:
    """One cause, and the tools of one service that it stops."""

    service: str
    readiness: Readiness
    tools: list[str] = field(default_factory=list)

    @property
    def need(self) -> str:
        return _NEEDS.get(self.readiness.waiting_for, "you")


@dataclass(frozen=True)
class Health:
    version: str
    tools: int
    troubles: list[Trouble]
    doubts: dict[str, int]  # By service: tools that ask only because their letter is in doubt.
    secrets: dict[str, list[str]]  # The services that need each secret.
    tighter: dict[str, int]  # By service: tools that an upgrade has judged tighter.

    def troubles_of(self, service: str) -> list[Trouble]:
        return [trouble for trouble in self.troubles if trouble.service == service]


def health() -> Health:
    found = cache.get_or_set(f"health:{version_of(terms_version(), secrets_version())}", survey, _SECONDS)
    assert isinstance(found, Health)
    return found


def trouble_with(capability: Capability, readiness: Readiness) -> Trouble | None:
    return None if readiness.ready else Trouble(str(capability.service), readiness)


def is_held_by_doubt(capability: Capability) -> bool:
    revision = capability.revision
    within = capability.mode == Mode.ASK and revision.letter <= capability.auto_up_to
    return within and not revision.letter_is_certain


def survey() -> Health:
    checked: dict[Hashable, Readiness] = {}
    troubles: dict[tuple[str, str], Trouble] = {}
    secrets: dict[str, set[str]] = {}
    capabilities = list(Capability.objects.shared().for_listing())
    keys: dict[str, Hashable] = {}
    tighter: dict[str, int] = {}
    for kind in {each.revision.kind for each in capabilities}:
        tighter |= kind_of(kind).judged_tighter([each for each in capabilities if each.revision.kind == kind])
        revisions = [each.revision for each in capabilities if each.revision.kind == kind]
        keys |= zip((each.id for each in revisions), kind_of(kind).readiness_keys(revisions), strict=True)
    for capability in capabilities:
        revision, service = capability.revision, str(capability.service)
        key = keys[revision.id]
        readiness = checked[key] = checked.get(key) or readiness_of(revision)
        for name in readiness.secrets:
            secrets.setdefault(name, set()).add(service)
        cause = (service, readiness.problem)
        if trouble := troubles.get(cause) or trouble_with(capability, readiness):
            troubles.setdefault(cause, trouble).tools.append(capability.tool)
    doubts = dict(Counter(str(each.service) for each in capabilities if is_held_by_doubt(each)))
    found = list(troubles.values())
    users = {name: sorted(services) for name, services in secrets.items()}
    return Health(
        version_of(len(capabilities), found, doubts, tighter),
        len(capabilities),
        found,
        doubts,
        users,
        tighter,
    )
