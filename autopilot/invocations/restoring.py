"""After a restore, the database no longer knows all that has run. Whatever may have is never run again."""

import hashlib
import time
from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from autopilot.errors import Conflict, EffectsUnknown
from autopilot.invocations.results import Outcome, finish
from autopilot.models import UNFINISHED, ClientToken, Invocation, Role, Setting, State
from autopilot.models.identities import PERSON_ROLES
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.store import write
from autopilot.terms_version import terms_changed

_RESTORED_AT = "restored_at"
_USED_KEY = "used:"
_MAY_HAVE_RUN = Outcome.error(
    State.FAILED,
    EffectsUnknown.code,
    "The node was restored from a backup made before this request had finished, so it may have run. "
    "It will not run again: check with the API before asking anew.",
)


def used_keys() -> set[str]:
    """A mark for each idempotency key that this database knows of, to hand to `settle_restore`."""
    keyed = Invocation.objects.exclude(idempotency_key=None).values_list("requester", "idempotency_key")
    forgotten = Setting.objects.filter(name__startswith=_USED_KEY).values_list("name", flat=True)
    # Another node's invocation has its id for a key. Only one that is still fresh could be sent again.
    fresh = Invocation.objects.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    used = [
        *keyed,
        *fresh.exclude(requester__role__in=(*PERSON_ROLES, Role.AGENT)).values_list("requester", "id"),
    ]
    return {_mark(requester_id, str(key)) for requester_id, key in used} | set(forgotten)


def settle_restore(used_before: Iterable[str], *, by: Actor, backed_up_at: str) -> int:
    """Returns how many unfinished invocations it ended."""
    with write():
        unfinished = list(Invocation.objects.incoming().filter(state__in=UNFINISHED).defer("sealed_input"))
        for invocation in unfinished:
            finish(invocation, _MAY_HAVE_RUN)
        forgotten = set(used_before) - used_keys()
        Setting.objects.bulk_create([Setting(name=mark, value=True) for mark in forgotten], batch_size=400)
        ClientToken.objects.all().delete()  # Any of them may have been spent or revoked since.
        put_setting(_RESTORED_AT, int(time.time()))
        audit.record(by, "node.restore", f"the backup of {backed_up_at}", ended=len(unfinished))
        terms_changed()
    return len(unfinished)


def restored_at() -> int:
    """In seconds since 1970, or 0."""
    return int(get_setting(_RESTORED_AT, 0))


def refuse_forgotten_key(requester_id: str, key: str) -> None:
    if get_setting(_mark(requester_id, key)):
        raise Conflict(
            "This request was made before, but the node has since been restored from an older backup. "
            "The call may have run: check with the API before asking anew.",
            code="forgotten",
        )


def _mark(requester_id: str, key: str) -> str:
    return _USED_KEY + hashlib.sha256(f"{requester_id}/{key}".encode()).hexdigest()[:48]
