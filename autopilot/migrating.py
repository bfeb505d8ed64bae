"""Changing the database's tables: one process at a time, and never under a node that expects the old ones."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from autopilot.errors import Conflict, Unavailable
from autopilot.home import KEYS_FILE, WEB, WORKER, home_path, occupants
from autopilot.invocations.space import make_shrinkable
from autopilot.store import sole_writer
from autopilot.text import plural

Migration = tuple[str, str]

CONNECTION_LINGERS_SECONDS = 3
WORKER_LINGERS_SECONDS = 8
POOL_HINT = " A pool's idle connections count too, so close them, or restart the pool."
_LOCK = (int.from_bytes(b"bnw-"), int.from_bytes(b"migr"))
# No BNW starts on a database with a migration that it does not know. So while this one is recorded, no older
# node can start on another machine.
_UNDER_WAY = ("bnw", "migrating")
_OTHER_CLIENTS = """
    SELECT DISTINCT concat_ws(' ', 'of ' || nullif(application_name, ''), 'from ' || host(client_addr))
    FROM pg_stat_activity
    WHERE datname = current_database() AND has_table_privilege(usesysid, 'django_migrations', 'UPDATE')
    AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objid = %s)
    AND pid <> pg_backend_pid()
"""


def migrate_if_behind() -> None:
    """Call with the home's setup lock held."""
    if is_behind():
        with sole_migrator(only_if_behind=True):
            call_command(migrate.Command(), verbosity=0, skip_checks=True)


def is_behind(applied: Iterable[Migration] | None = None, what: str = "The database") -> bool:
    """Whether migrations are missing, by default from the database. Refuses one that is ahead."""
    recorded = set(MigrationRecorder(connection).applied_migrations() if applied is None else applied)
    known = set(MigrationLoader(None).graph.nodes)
    if recorded - known - {_UNDER_WAY}:
        raise Unavailable(f"{what} was written by a newer BNW than this one. Upgrade first.", code="too_new")
    return recorded != known


@contextmanager
def sole_migrator(*, only_if_behind: bool) -> Iterator[None]:
    """Call with the home's setup lock held, which keeps out the processes of this machine."""
    recorder = MigrationRecorder(connection)
    with _lock_across_machines(), ExitStack() as stack:
        # Another machine may have done the work while we waited. In an empty database nothing runs yet.
        if not recorder.applied_migrations():
            make_shrinkable()
        elif is_behind() or not only_if_behind:
            check_nothing_runs()
            if connection.vendor == "postgresql":
                if connection.in_atomic_block:  # Nobody would see the record, but all read this table.
                    connection.cursor().execute("LOCK TABLE django_migrations")
                else:
                    stack.callback(recorder.record_unapplied, *_UNDER_WAY)
                    recorder.record_applied(*_UNDER_WAY)
                check_nothing_runs()  # One may have started just before that.
        with sole_writer():
            yield


def check_nothing_runs(why: str = "This version of BNW must migrate the database") -> None:
    running = [f"a {each.role} ({each.whereabouts})" for each in occupants() if each.role in (WEB, WORKER)]
    if not running and connection.vendor == "postgresql":
        running = _lasting(_other_clients, CONNECTION_LINGERS_SECONDS)
        running = running or _lasting(_workers, WORKER_LINGERS_SECONDS)
    if running:
        raise Conflict(
            f"{why}, which is still used by {', '.join(running)}. Stop the node and its workers on every "
            f"machine, and run this again. Nothing was changed.{POOL_HINT if is_pooled() else ''}",
            code="older_node_running",
        )


def is_pooled() -> bool:
    """Whether something like PgBouncer stands in between. It makes up the process id that it greets with."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return bool(cursor.fetchone()[0] != connection.connection.info.backend_pid)


@contextmanager
def _lock_across_machines() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    if is_pooled():
        # Only a transaction is sure to stay on one connection, so the lock and all migrations share one.
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = 0; SET CONSTRAINTS ALL IMMEDIATE")
            cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", _LOCK)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = 0")  # A large database takes its time.
        cursor.execute("SELECT pg_advisory_lock(%s, %s)", _LOCK)
        cursor.execute("RESET lock_timeout")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s, %s)", _LOCK)


def _lasting(find: Callable[[], list[str]], seconds: float) -> list[str]:
    """A process that has just stopped, or is about to queue for the lock, shows for a moment."""
    give_up = time.monotonic() + seconds
    while (found := find()) and time.monotonic() < give_up:
        time.sleep(0.1)
    return found


def _other_clients() -> list[str]:
    """A running node always has connections. Those who wait for their turn to migrate do not count."""
    if not MigrationRecorder(connection).has_table():
        return []
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_stat_clear_snapshot()")  # A transaction would see the same each time.
        cursor.execute(_OTHER_CLIENTS, _LOCK)
        return [f"a connection {where}".strip() for [where] in cursor.fetchall()]


def _workers() -> list[str]:
    """An idle worker may have no connection, but it reports to Redis."""
    if not settings.BNW_REDIS_URL or not home_path(KEYS_FILE).exists():  # It reports under the node's id.
        return []
    from autopilot.runtime.workers import Workers  # Redis is slow to import.

    count = Workers(settings.BNW_REDIS_URL).count_workers()
    return [plural(count, "worker")] if count else []
