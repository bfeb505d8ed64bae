"""Work that a running node repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import connection

from autopilot.errors import Unavailable
from autopilot.store import database_errors

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Chore:
    name: str
    every: float  # Seconds from the end of one round to the start of the next.
    work: Callable[[], object]


class Chores:
    """A thread for each, so that a slow one delays no other."""

    def __init__(self, chores: Iterable[Chore]) -> None:
        self._stopping = threading.Event()
        for chore in chores:
            threading.Thread(target=self._repeat, args=(chore,), name=chore.name, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _repeat(self, chore: Chore) -> None:
        while not self._stopping.is_set():
            pause = chore.every
            try:
                with database_errors():
                    chore.work()
            except Unavailable as error:
                logger.warning("%s: %s", chore.name, error.message)
                pause = max(pause, 1)
            except Exception:
                logger.exception("%s failed", chore.name)
                pause = max(pause, 1)
            self._stopping.wait(pause)
        connection.close()
