"""Sessions that wait for their next call.

One serves one requester, since a server may remember, and one call at a time, so ending it ends no other.
"""

import atexit
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autopilot.backends.mcp.session import Session

_MAX_IDLE_FOR_ONE_REQUESTER = 4
_MAX_IDLE_FOR_ONE_SERVER = 16


@dataclass(frozen=True)
class _Idle:
    key: str
    requester: str
    expiry: threading.Timer


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Session, _Idle] = {}

    def take(self, key: str, requester: str) -> "Session | None":
        """The one used last, so that calls made one after another meet the same server."""
        with self._lock:
            if own := self._idle_of(key, requester):
                self._idle.pop(own[-1]).expiry.cancel()
            return own[-1] if own else None

    def keep(self, key: str, requester: str, session: "Session", seconds: float) -> None:
        if not seconds:
            session.close()
            return
        expiry = threading.Timer(seconds, self._expire, [session])
        expiry.daemon = True
        with self._lock:
            self._idle[session] = _Idle(key, requester, expiry)
            expiry.start()
            own = self._idle_of(key, requester)
            surplus = own[:-_MAX_IDLE_FOR_ONE_REQUESTER] or self._idle_of(key)[:-_MAX_IDLE_FOR_ONE_SERVER]
        for oldest in surplus:
            self._expire(oldest)

    def _idle_of(self, key: str, requester: str | None = None) -> list["Session"]:
        return [
            each
            for each, idle in self._idle.items()
            if idle.key == key and requester in (None, idle.requester)
        ]

    def close(self) -> None:
        for session in list(self._idle):
            self._expire(session)

    def _expire(self, session: "Session") -> None:
        with self._lock:
            idle = self._idle.pop(session, None)
        if idle:
            idle.expiry.cancel()
            session.close()


pool = Pool()
atexit.register(pool.close)
