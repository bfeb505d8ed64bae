"""What a shared tool is pinned to, and stopping one that its server has changed."""

from dataclasses import dataclass
from typing import Any, Self

from autopilot.backends.mcp.server import KIND, McpServer
from autopilot.models import Capability, Revision
from autopilot.models.capabilities import Stop
from autopilot.people import audit
from autopilot.queries import compiled
from autopilot.services.upgrades import upgraded, versioned
from autopilot.store import write
from autopilot.terms_version import terms_changed

_OWN = ("service", "tool", "fingerprint")
_stop_of = compiled(lambda revision: Stop.objects.filter(revision=revision))


@dataclass(frozen=True)
class Pin:
    """A revision's config."""

    service: str
    server: McpServer
    tool: str  # The server's name for it.
    fingerprint: str

    def dump(self) -> dict[str, Any]:
        return versioned(KIND, self.server.dump() | {name: getattr(self, name) for name in _OWN})

    @classmethod
    def of(cls, revision: Revision) -> Self:
        stored = upgraded(KIND, revision.config)
        return cls(server=McpServer.load(stored), **{name: stored[name] for name in _OWN})


def is_stopped(revision: Revision) -> bool:
    return bool(_stop_of(revision.id))


def stop(revision: Revision) -> None:
    """Later calls wait for the owner, and do not each fail in the same way."""
    with write():
        current = Capability.objects.shared().filter(revision=revision).first()
        if current and not is_stopped(revision):
            Stop.objects.create(revision=revision)
            audit.record("node", "stop", current, reason="Its server changed or dropped it.")
            terms_changed()
