"""Announcing that the terms changed: a tool, a policy, a grant, an identity, a secret or a sign-in."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.dispatch import Signal

from autopilot.models.ids import new_id
from autopilot.node_settings import get_setting, put_setting

# Sent inside the changing transaction, so pending invocations are judged anew in the same commit.
changed = Signal()
_postponed = ContextVar("postponed", default=False)


def terms_changed() -> None:
    """Call inside the `write()` that made the change, after making it."""
    if not _postponed.get():
        put_setting("terms_version", new_id())
        changed.send(sender=None)


@contextmanager
def as_one_change() -> Iterator[None]:
    """Announce it once, at the end: no call may be judged by terms that are half changed."""
    outside = _postponed.set(True)
    try:
        yield
    finally:
        _postponed.reset(outside)
    terms_changed()


def terms_version() -> str:
    """Differs after every change of terms: the key for anything cached from them."""
    return str(get_setting("terms_version", ""))
