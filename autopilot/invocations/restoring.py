"""Calls that the database no longer holds, after a restore or archiving. None of them is ever run again."""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.utils import timezone

from autopilot.errors import Conflict, EffectsUnknown
from autopilot.home import PROGRESS_FILE, home_path, write_private
from autopilot.invocations.results import Outcome, finish
from autopilot.models import (
    UNFINISHED,
    ClientToken,
    Invocation,
    Role,
    Rule,
    Setting,
    Spending,
    State,
    UsedKey,
)
from autopilot.models.identities import PERSON_ROLES
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.queries import compiled
from autopilot.store import write
from autopilot.terms_version import terms_changed

KEYS_KEPT = timedelta(days=90)  # From when their calls left the database.
_RESTORED_AT, _PROGRESS = "restored_at", "progress"
_KEY = "used:"  # As the last release marked one, in a `Setting` and in the file of an unfinished restore.
_SPENDING = ("requester", "invocation", "at", "whole", "billionths")
_MAY_HAVE_RUN = Outcome.error(
    State.FAILED,
    EffectsUnknown.code,
    "The node was restored from a backup made before this request had finished, so it may have run. "
    "It will not run again: check with the API before asking anew.",
)
_used_by = compiled(lambda mark: UsedKey.objects.filter(mark=mark).values_list("invocation"))


def refuse_forgotten_key(requester_id: str, key: str) -> None:
    for [archived] in _used_by(_mark(requester_id, key)):
        raise Conflict(
            f"This request was made before, as the call {archived}, which has since been archived."
            if archived
            else "This request was made before, but the node has since been restored from an older backup. "
            "The call may have run: check with the API before asking anew.",
            code="forgotten",
        )


def restored_at() -> int:
    """Up to this time, in seconds since 1970, another node's request may have run and left no row."""
    return int(get_setting(_RESTORED_AT, 0))


def remember_archived(calls: Sequence[Invocation]) -> None:
    """Call inside the `write()` that removes them. Another node's invocation has its id for a key."""
    of_nodes = [each for each in calls if each.requester.is_another_node]
    keys = [(each, each.idempotency_key) for each in calls] + [(each, each.id) for each in of_nodes]
    rows = [UsedKey(mark=_mark(each.requester_id, key), invocation=each.id) for each, key in keys if key]
    UsedKey.objects.bulk_create(rows, ignore_conflicts=True)
    if of_nodes:
        put_setting(
            _RESTORED_AT, max(restored_at(), *(int(each.created_at.timestamp()) for each in of_nodes))
        )


def lines_to_carry() -> Iterator[str]:
    """Used keys and spending, for `settle_restore`. The database may be damaged, or of any version."""
    keyed = Invocation.objects.exclude(idempotency_key=None).values_list("requester", "idempotency_key")
    # Of other nodes' invocations, only one that is still fresh could be sent again.
    fresh = Invocation.objects.filter(created_at__gt=timezone.now() - timedelta(hours=1))
    of_nodes = fresh.exclude(requester__role__in=(*PERSON_ROLES, Role.AGENT)).values_list("requester", "id")
    sources: list[tuple[Any, Any]] = [
        (keyed, lambda *key: _KEY + _mark(*key)),
        (of_nodes, lambda *key: _KEY + _mark(*key)),
        (UsedKey.objects.values_list("mark"), lambda mark: _KEY + mark),
        (Setting.objects.filter(name__startswith=_KEY).values_list("name"), str),
        (Spending.objects.values_list("rule__name", *_SPENDING), lambda *row: json.dumps(row, default=str)),
    ]
    for rows, line in sources:
        with suppress(DatabaseError):
            yield from (line(*row) for row in rows.iterator())


def settle_restore(carried: Iterable[str], *, by: Actor, source: str) -> int:
    """Returns how many unfinished invocations it ended."""
    lines = set(carried)
    with write():
        unfinished = list(Invocation.objects.incoming().filter(state__in=UNFINISHED).defer("sealed_input"))
        for invocation in unfinished:
            finish(invocation, _MAY_HAVE_RUN)
        _take_over(lines.difference(lines_to_carry()))
        ClientToken.objects.all().delete()  # Any of them may have been spent or revoked since.
        put_setting(_RESTORED_AT, int(time.time()))
        put_setting(_PROGRESS, _next_progress())
        audit.record(by, "node.restore", source, ended=len(unfinished))
        terms_changed()
    return len(unfinished)


def _take_over(lines: set[str]) -> None:
    keys = {line for line in lines if line.startswith(_KEY)}
    UsedKey.objects.bulk_create([UsedKey(mark=key.removeprefix(_KEY)) for key in keys], batch_size=300)
    rules = {each.name: each for each in Rule.objects.exclude(sum="")}
    spent = [
        Spending(rule=rules[name], **dict(zip(_SPENDING, row, strict=True)))
        for name, *row in map(json.loads, lines - keys)
        if name in rules
    ]
    Spending.objects.bulk_create(spent, batch_size=150)


def mark_progress() -> None:
    """A number that only rises, in the database and then in the home. An older copy has a lower one."""
    with write():
        put_setting(_PROGRESS, progress := _next_progress())
    with suppress(OSError):  # A full disk only leaves the check less sharp.
        write_private(home_path(PROGRESS_FILE), json.dumps({"version": 1, _PROGRESS: progress}).encode())


def is_older_copy() -> bool:
    return _progress_seen() > int(get_setting(_PROGRESS, 0))


def _next_progress() -> int:
    """The time is in it so that a restore also passes what other machines have seen."""
    return max(int(get_setting(_PROGRESS, 0)) + 1, _progress_seen() + 1, time.time_ns() // 1_000_000)


def _progress_seen() -> int:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        return int(json.loads(home_path(PROGRESS_FILE).read_bytes())[_PROGRESS])
    return 0


def _mark(requester_id: str, key: str) -> str:
    return hashlib.sha256(f"{requester_id}/{key}".encode()).hexdigest()[:48]
