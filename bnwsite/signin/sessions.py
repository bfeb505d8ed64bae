"""Django's database sessions, with every write behind the node's write lock."""

from django.contrib.sessions.backends import db

from autopilot.store import write


class SessionStore(db.SessionStore):
    def save(self, must_create: bool = False) -> None:
        with write():
            super().save(must_create)

    def delete(self, session_key: str | None = None) -> None:
        with write():
            super().delete(session_key)

    @classmethod
    def clear_expired(cls) -> None:
        with write():
            super().clear_expired()
