"""What a shared tool is pinned to, and stopping one that its server has changed."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from autopilot.backends.mcp.server import McpServer
from autopilot.backends.publishing import unversioned, versioned
from autopilot.models import Capability, Revision, Setting
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.store import write
from autopilot.terms_version import terms_changed


@dataclass(frozen=True)
class Pin:
    """A revision's config."""

    service: str
    server: McpServer
    tool: str  # The server's name for it.
    fingerprint: str

    def dump(self) -> dict[str, Any]:
        return versioned(asdict(self))

    @classmethod
    def of(cls, revision: Revision) -> Self:
        stored = unversioned(revision.config)
        return cls(**{**stored, "server": McpServer.load(stored["server"])})


def is_stopped(revision: Revision) -> bool:
    return bool(get_setting(_stop_name(revision.capability_id)) == revision.id)


def stopped_revisions() -> set[str]:
    """The ids of all for which `is_stopped` holds, in one query."""
    return set(Setting.objects.filter(name__startswith=_stop_name("")).values_list("value", flat=True))


def stop(revision: Revision) -> None:
    """Later calls wait for the owner, and do not each fail in the same way."""
    with write():
        current = Capability.objects.shared().filter(revision=revision).first()
        if current and not is_stopped(revision):
            put_setting(_stop_name(current.id), revision.id)
            audit.record("node", "stop", current, reason="Its server changed or dropped it.")
            terms_changed()


def resume(capabilities: list[Capability]) -> None:
    """Call inside `write()`."""
    stopped = [each for each in capabilities if get_setting(_stop_name(each.id))]
    for capability in stopped:
        put_setting(_stop_name(capability.id), None)
    if stopped:
        terms_changed()


def _stop_name(capability_id: str) -> str:
    return f"mcp_stopped:{capability_id}"
