"""Announcing that the terms changed: a tool, a policy, a grant, an identity, a secret or a sign-in."""

from django.dispatch import Signal

from autopilot.models.ids import new_id
from autopilot.node_settings import get_setting, put_setting

# Sent inside the changing transaction, so pending invocations are judged anew in the same commit.
changed = Signal()


def terms_changed() -> None:
    """Call inside the `write()` that made the change, after making it."""
    put_setting("terms_version", new_id())
    changed.send(sender=None)


def terms_version() -> str:
    """Differs after every change of terms: the key for anything cached from them."""
    return str(get_setting("terms_version", ""))
