"""Sessions that wait for their next call. One serves a single call at a time, so ending it ends no other."""

import atexit
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from autopilot.backends.mcp.session import Session

_MAX_IDLE_FOR_ONE_SERVER = 4


@dataclass(frozen=True)
class _Idle:
    key: str
    expiry: threading.Timer


class Pool:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[Session, _Idle] = {}

    def take(self, key: str) -> "Session | None":
        """The one used last, so that calls made one after another meet the same server."""
        with self._lock:
            session = next((each for each, idle in reversed(self._idle.items()) if idle.key == key), None)
            if session:
                self._idle.pop(session).expiry.cancel()
            return session

    def keep(self, key: str, session: "Session", seconds: float) -> None:
        with self._lock:
            if seconds and sum(idle.key == key for idle in self._idle.values()) < _MAX_IDLE_FOR_ONE_SERVER:
                expiry = threading.Timer(seconds, self._expire, [session])
                expiry.daemon = True
                self._idle[session] = _Idle(key, expiry)
                expiry.start()
                return
        session.close()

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
