"""Running a Celery worker: in this process, or as the child of `bnw up`."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from functools import partial

from django.conf import settings

from autopilot.runtime import runtime
from autopilot.runtime.chores import Chore, Chores
from bnwsite.logs import log_each_invocation
from bnwsite.memory import settle_memory

logger = logging.getLogger(__name__)


def run_worker(*, threads: int, until_stdin_closes: bool, on_ready: Callable[[], None]) -> None:
    settings.BNW_CALL_THREADS = threads
    runtime().start_sending()
    from celery.exceptions import SecurityWarning
    from celery.signals import worker_ready

    from autopilot.runtime.workers import Workers
    from bnwsite.celery_app import app

    log_each_invocation()
    warnings.simplefilter("ignore", SecurityWarning)  # As root, it points to an option that we do not have.
    if until_stdin_closes:
        threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
    name = f"bnw-{os.getpid()}@{socket.gethostname()}"
    Chores([Chore("announce", 2, partial(Workers(settings.BNW_REDIS_URL).announce_worker, name))])
    worker_ready.connect(lambda **_: on_ready(), weak=False)
    worker = app.Worker(
        hostname=name,
        pool_cls="solo",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    settle_memory()
    worker.start()


def _stop_when_stdin_closes() -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


class WorkerChild:
    """Started again if it dies. It ends with its parent however that ends, since its stdin then closes."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._process = self._spawn()
        threading.Thread(target=self._supervise, name="worker", daemon=True).start()

    def stop(self) -> None:
        """Lets its running calls finish."""
        with self._lock:
            self._stopping.set()
        self._reap()

    def _reap(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
        self._process.wait()

    def _supervise(self) -> None:
        while True:
            status = self._process.wait()
            # Ctrl-C reaches the child too, and may end it before we have begun to stop.
            self._stopping.wait(1)
            with self._lock:
                if self._stopping.is_set():
                    return
                logger.warning("The worker ended with status %s. Starting another.", status)
                self._reap()
                self._process = self._spawn()

    @staticmethod
    def _spawn() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "bnwsite", "worker", "--until-stdin-closes"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=sys.stderr)
