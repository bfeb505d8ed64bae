"""Writing to the database.

Every change happens inside `write()`, and one `write()` runs at a time across all threads, processes
and machines. Whatever is read inside it therefore still holds at the commit, which is what makes
limits exact and lets two deciders race safely. Only a call's own steps may run side by side.
"""

import hashlib
import os
import selectors
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from django.db import (
    DEFAULT_DB_ALIAS,
    DatabaseError,
    Error,
    InterfaceError,
    OperationalError,
    connection,
    connections,
    transaction,
)
from filelock import lock_descriptor, unlock_descriptor

from autopilot.errors import Unavailable
from autopilot.home import home_path

LOCK_TIMEOUT_SECONDS = 15
_NODE_LOCK = int.from_bytes(b"bnw-data")
# For the one transaction, which is all that PgBouncer lets us count on. A machine that vanishes in the
# middle of it must not hold its locks for ever.
_LIMITS = (
    f"set_config('lock_timeout', '{LOCK_TIMEOUT_SECONDS}s', true),"
    " set_config('idle_in_transaction_session_timeout', '60s', true),"
    " set_config('synchronous_commit', 'on', true)"
)

# Queueing here is fairer and quicker than SQLite's own sleep-and-retry.
_turn = threading.Lock()


class _Effects(threading.local):
    pending: list[Callable[[], object]] | None = None


_effects = _Effects()


@contextmanager
def write(*, beside: Collection[str] | None = None) -> Iterator[None]:
    """One transaction. Inside another it commits with that one, but can fail on its own.

    With `beside`, PostgreSQL runs it beside other such writes, except those that hold one of these names.
    """
    if (outer := _effects.pending) is not None:
        before = len(outer)
        try:
            with transaction.atomic():
                yield
        except BaseException:
            del outer[before:]
            raise
        return
    effects = _effects.pending = []
    try:
        turn = nullcontext() if beside is not None and writes_in_parallel() else sole_writer()
        with database_errors(), turn, transaction.atomic():
            if writes_in_parallel():
                node_lock = f"pg_advisory_xact_lock{'' if beside is None else '_shared'}({_NODE_LOCK})"
                _select(_LIMITS, node_lock, *map(_lock_of, beside or ()))
            yield
    finally:
        _effects.pending = None
    for effect in effects:
        effect()


@contextmanager
def effects_kept(effects: list[Callable[[], object]]) -> Iterator[None]:
    """Inside `write()`: what is left for after the commit goes here, and is the caller's to run."""
    outer, _effects.pending = _effects.pending, effects
    try:
        yield
    finally:
        _effects.pending = outer


def hold(*names: str) -> None:
    """More names for a `write(beside=…)`. Everyone must take theirs in one order, or two could deadlock."""
    if names and writes_in_parallel():
        _select(*map(_lock_of, names))


def is_writing() -> bool:
    return _effects.pending is not None


def writes_in_parallel() -> bool:
    engine: str = connections.settings[DEFAULT_DB_ALIAS]["ENGINE"]
    return engine == "django.db.backends.postgresql"


def _lock_of(name: str) -> str:
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1
    return f"pg_advisory_xact_lock({key})"


def _select(*calls: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {', '.join(calls)}")


def after_commit(effect: Callable[[], object]) -> None:
    """Run `effect` once the enclosing `write()` has committed and let go of its lock."""
    if _effects.pending is None:
        raise RuntimeError("after_commit() belongs inside write()")
    _effects.pending.append(effect)


@contextmanager
def database_errors() -> Iterator[None]:
    """Turn a full, locked, damaged or unreachable database into an error that says so."""
    _drop_dead_connection()
    try:
        yield
    except Error as error:
        if not is_outage(error):
            raise
        if not connection.in_atomic_block:
            connection.close()  # The next use connects afresh.
        raise unavailable(error) from error


def _drop_dead_connection() -> None:
    """After a restart of PostgreSQL, each thread would otherwise fail once. It has said goodbye by then."""
    if not writes_in_parallel():
        return
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None or database.in_atomic_block:
        return
    with selectors.DefaultSelector() as selector:
        if not database.connection.closed:
            selector.register(database.connection, selectors.EVENT_READ)
        if database.connection.closed or selector.select(0):
            database.close()


def is_outage(error: Exception) -> bool:
    """As opposed to a fault in our query. SQLite reports a damaged file with the base class itself."""
    return isinstance(error, OperationalError | InterfaceError) or type(error) is DatabaseError


def unavailable(error: Error | str) -> Unavailable:
    cause = str(error).strip().partition("\n")[0]
    return Unavailable(f"The database cannot be used just now: {cause}.", code="database_unavailable")


@contextmanager
def sole_writer() -> Iterator[None]:
    if not _turn.acquire(timeout=LOCK_TIMEOUT_SECONDS):
        raise unavailable("it is locked by a write that does not end")
    try:
        # Keeps two processes from writing at once, which older SQLite versions can get wrong.
        with nullcontext() if writes_in_parallel() else _file_lock(home_path("write.lock")):
            yield
    finally:
        _turn.release()


@contextmanager
def _file_lock(path: Path) -> Iterator[None]:
    descriptor = _kept_open(path)
    give_up = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while not lock_descriptor(descriptor, blocking=False):
        if time.monotonic() > give_up:
            raise unavailable("it is locked by another process")
        time.sleep(0.0002)
    try:
        yield
    finally:
        unlock_descriptor(descriptor)


@cache
def _kept_open(path: Path) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
