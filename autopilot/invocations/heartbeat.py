"""Showing that a claim's holder lives, and noticing when it does not.

Beats are counted and not timed, so the machines' clocks need not agree.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection
from django.db.models import F

from autopilot.errors import EffectsUnknown, Unavailable
from autopilot.invocations.results import Outcome, finish
from autopilot.models import Invocation, State
from autopilot.store import write

logger = logging.getLogger(__name__)

BEAT_SECONDS = 1.0
SILENT_ROUNDS = 6

_INTERRUPTED = Outcome.error(
    State.FAILED,
    EffectsUnknown.code,
    "The node stopped during the call, so its effects are unknown. It will not run again: "
    "check with the API before asking anew.",
)


class Heartbeat:
    def __init__(self) -> None:
        self._held: set[str] = set()
        self._lock = threading.Lock()
        self._beating = False

    @contextmanager
    def holding(self, invocation_id: str) -> Iterator[None]:
        with self._lock:
            self._held.add(invocation_id)
            if not self._beating:
                self._beating = True
                threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._held.discard(invocation_id)

    def _beat(self) -> None:
        while held := self._held_after_pause():
            try:
                with write(beside=()):
                    running = Invocation.objects.filter(id__in=held, state=State.RUNNING)
                    running.update(heartbeats=F("heartbeats") + 1)
            except Unavailable as error:
                logger.warning("heartbeat: %s", error.message)
            except Exception:
                logger.exception("heartbeat failed")
        connection.close()

    def _held_after_pause(self) -> list[str]:
        time.sleep(BEAT_SECONDS)
        with self._lock:
            self._beating = bool(self._held)
            return list(self._held)


class ClaimWatch:
    """Call `check` once a beat. A claim that stays silent for SILENT_ROUNDS of them has lost its holder."""

    def __init__(self) -> None:
        self._silence: dict[tuple[str, int], int] = {}

    def check(self) -> None:
        # Should this round fail, the count starts over: holders could not write either.
        before, self._silence = self._silence, {}
        running = Invocation.objects.incoming().filter(state=State.RUNNING)
        if not running.exists():
            return
        # Inside `write()` for the same reason: a round counts only if writing was possible.
        with write(beside=()):
            silence = {beat: before.get(beat, -1) + 1 for beat in running.values_list("id", "heartbeats")}
        if lost := [key for (key, _), rounds in silence.items() if rounds >= SILENT_ROUNDS]:
            with write():
                for invocation in running.filter(id__in=lost):
                    if silence.get((invocation.id, invocation.heartbeats)):
                        finish(invocation, _INTERRUPTED)
        self._silence = silence


heartbeat = Heartbeat()
