"""Running on Celery workers, with a Redis lock and Redis pub/sub."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import redis
from django.conf import settings
from django.utils.module_loading import import_string
from kombu.exceptions import OperationalError
from redis.backoff import NoBackoff
from redis.retry import Retry

from autopilot.errors import Unavailable
from autopilot.models import Invocation
from autopilot.people.node import node_keys
from autopilot.runtime.call_threads import Parties
from autopilot.runtime.waiters import waiters

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 1.0
_WORKER_SECONDS = 6


def queue_name() -> str:
    """Two nodes may share a Redis, and must not take each other's hints."""
    return f"bnw:{node_keys().id}"


class Workers:
    def __init__(self, url: str) -> None:
        # One immediate retry mends a connection that died with a restart of Redis.
        self._redis = redis.Redis.from_url(url, socket_connect_timeout=2, retry=Retry(NoBackoff(), 1))
        self._send: Callable[[str], object] | None = None
        self._paused_until = 0.0

    def start_sending(self) -> None:
        task = import_string(settings.BNW_CELERY_TASK)

        def send(invocation_id: str) -> None:
            # The least that Celery's protocol asks for. `apply_async` would take three times as long.
            headers = {"lang": "py", "task": task.name, "id": invocation_id}
            with task.app.producer_or_acquire() as producer:
                producer.publish(([invocation_id], {}, None), queue_name(), headers=headers)

        self._send = send

    def start(self, task: Callable[[str], None]) -> None:
        self.start_sending()
        threading.Thread(target=self._listen, name="wake", daemon=True).start()

    def stop(self) -> None:
        self._send = None

    def dispatch(self, invocation_id: str) -> bool:
        send = self._send
        return send is not None and self._hint(lambda: send(invocation_id))

    def has_backlog(self) -> bool:
        with suppress(redis.RedisError):
            return time.monotonic() >= self._paused_until and bool(self._redis.llen(queue_name()))
        return False

    def reserve_thread(self, parties: Parties) -> None:
        return None

    def wake(self, invocation: Invocation) -> None:
        waiters.wake(invocation.id, invocation)
        if self._send:
            self._hint(lambda: self._redis.publish(queue_name(), invocation.id))

    @contextmanager
    def lock(self, name: str, *, seconds: float) -> Iterator[None]:
        lock = self._redis.lock(
            f"{queue_name()}:lock:{name}", timeout=seconds, sleep=0.01, blocking_timeout=seconds
        )
        try:
            acquired = lock.acquire()
        except redis.RedisError:
            raise _unreachable() from None
        if not acquired:
            raise Unavailable(f"Another process has held the lock {name} for too long.")
        try:
            yield
        finally:
            with suppress(redis.RedisError):  # It has expired or Redis has lost it: either way it is free.
                lock.release()

    def announce_worker(self, name: str) -> None:
        """Repeat this every few seconds, for `count_workers`."""
        self._hint(lambda: self._redis.set(f"{queue_name()}:worker:{name}", 1, ex=_WORKER_SECONDS))

    def count_workers(self) -> int:
        try:
            return len(set(self._redis.scan_iter(f"{queue_name()}:worker:*", count=1000)))
        except redis.RedisError:
            raise _unreachable() from None

    def _hint(self, send: Callable[[], object]) -> bool:
        # While Redis is down, callers should not each pay for finding that out.
        if time.monotonic() < self._paused_until:
            return False
        try:
            send()
        except (OperationalError, redis.RedisError, OSError) as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            logger.warning("Redis cannot be reached (%s); calls wait in the database", type(error).__name__)
            return False
        return True

    def _listen(self) -> None:
        while True:
            try:
                with self._redis.pubsub(ignore_subscribe_messages=True) as messages:
                    messages.subscribe(queue_name())
                    while True:
                        if message := messages.get_message(timeout=_PAUSE_SECONDS):
                            waiters.wake(message["data"].decode())
            except (redis.RedisError, OSError):
                time.sleep(_PAUSE_SECONDS)


def _unreachable() -> Unavailable:
    return Unavailable("Redis cannot be reached. Start it, or check BNW_REDIS_URL.", code="redis_unavailable")
