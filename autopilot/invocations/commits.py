"""Committing the steps of many calls at once: their submission, their claim and their result.

PostgreSQL runs such steps side by side, under a lock for each thing that they count. SQLite has one writer,
so there the first thread to arrive runs every step that is waiting, and they share one sync to disk.
No step returns before it is durable.
"""

import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Generic, TypeVar

from django.db import transaction

from autopilot.queries import savepoint
from autopilot.store import effects_kept, is_outage, is_writing, write, writes_in_parallel

Result = TypeVar("Result")

_WORTHWHILE_GROUP, _LARGEST_GROUP = 8, 64
_GATHERING_SECONDS = 0.002


class _Step(Generic[Result]):
    result: Result

    def __init__(self, work: Callable[[], Result]) -> None:
        self.work, self.is_done = work, False
        self.error: BaseException | None = None
        self.effects: list[Callable[[], object]] = []
        self.woken = threading.Lock()  # Released when it is done, or when it is its turn to lead.
        self.woken.acquire()


_waiting: list[_Step[Any]] = []
_joining = threading.Lock()
_last_size = 0


def commit(work: Callable[[], Result], *locks: str) -> Result:
    """As `work()` inside `write()`, but perhaps on another thread. `locks` name what it must have alone."""
    if is_writing() or writes_in_parallel():
        with write(beside=locks):
            return work()
    step = _Step(work)
    with _joining:
        _waiting.append(step)
        is_first = len(_waiting) == 1
    if not is_first:
        step.woken.acquire()
    if not step.is_done:
        _lead()
    if step.error:
        raise step.error
    for effect in step.effects:
        effect()
    return step.result


def _lead() -> None:
    group = _gathered()
    try:
        with write():
            for step in group:
                _run(step, is_alone=len(group) == 1)
    except BaseException as error:
        for step in group:
            step.error = error
    finally:
        with _joining:
            del _waiting[: len(group)]
            following = _waiting[:1]
        for step in group:
            step.is_done = True
        for step in (*following, *group[1:]):
            step.woken.release()


def _gathered() -> list[_Step[Any]]:
    """Under load the processor has other calls to work on, so it pays to wait while more keep coming."""
    global _last_size
    seen = 0
    while _last_size > 1 and seen < len(_waiting) < _WORTHWHILE_GROUP:
        seen = len(_waiting)
        time.sleep(_GATHERING_SECONDS)
    _last_size = len(group := _waiting[:_LARGEST_GROUP])
    return group


def _run(step: _Step[Any], *, is_alone: bool) -> None:
    try:
        with effects_kept(step.effects), nullcontext() if is_alone else savepoint():
            step.result = step.work()
    except Exception as error:
        # On a full disk SQLite undoes the whole transaction, and going back to the savepoint then fails too.
        if is_alone or is_outage(error):
            raise
        transaction.set_rollback(False)  # The savepoint has undone whatever Django saw fail.
        step.error = error
