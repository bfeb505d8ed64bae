"""How much of the disk is free, and giving SQLite's unused pages back to it. PostgreSQL vacuums by itself."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import OperationalError, connection

from autopilot.home import home_path, running_node
from autopilot.store import sole_writer

_STEP_BYTES = 2 << 20
_QUICK_REWRITE_BYTES = 256 << 20
_INCREMENTAL = 2


def is_in_home() -> bool:
    """Whether the database takes room on the home's disk."""
    return connection.vendor == "sqlite"


def free_bytes() -> int:
    return shutil.disk_usage(home_path()).free


def step_bytes() -> int:
    """How much one transaction may change, since SQLite first writes all of that to its log."""
    if not is_in_home():
        return _STEP_BYTES
    if free_bytes() < 8 * _STEP_BYTES:
        _empty_log()
    return min(_STEP_BYTES, free_bytes() // 8)


@contextmanager
def erasing(size: int) -> Iterator[None]:
    """SQLite overwrites what is deleted, by way of its log. Without room for that, it only frees pages."""
    if is_in_home() and free_bytes() < 2 * size:
        with _set("secure_delete", "FAST"):
            yield
    else:
        yield


def give_back() -> None:
    if (
        not is_in_home()
        or _pragma("auto_vacuum") != _INCREMENTAL
        or not (unused := _pragma("freelist_count"))
    ):
        return
    while unused > 0:
        pages = max(1, step_bytes() // _pragma("page_size"))
        with sole_writer(), connection.wrap_database_errors:
            # As a script, since `execute` would stop after the first page.
            connection.connection.executescript(f"PRAGMA incremental_vacuum({pages})")
        unused -= pages
    _empty_log()


def make_shrinkable() -> str:
    """A file must be rewritten once before it can shrink. Returns why that is not possible now, if so."""
    if not is_in_home() or _pragma("auto_vacuum") == _INCREMENTAL:
        return ""
    _empty_log()
    used = (_pragma("page_count") - _pragma("freelist_count")) * _pragma("page_size")
    if free_bytes() < 2 * used:
        return f"with {(2 * used >> 20) + 1:,} MiB free"
    if used > _QUICK_REWRITE_BYTES and running_node():
        return "while the node is stopped"
    with sole_writer():
        _pragma(f"auto_vacuum={_INCREMENTAL}")
        connection.cursor().execute("VACUUM")
    _empty_log()
    return ""


def _empty_log() -> None:
    """Calls wait meanwhile, so a long reader, such as a backup, is not waited for."""
    with sole_writer(), _set("busy_timeout", 100), suppress(OperationalError):
        _pragma("wal_checkpoint(TRUNCATE)")


@contextmanager
def _set(name: str, value: object) -> Iterator[None]:
    before = _pragma(name)
    _pragma(f"{name}={value}")
    try:
        yield
    finally:
        _pragma(f"{name}={before}")


def _pragma(text: str) -> Any:
    with connection.cursor() as cursor:
        return next((row[0] for row in cursor.execute(f"PRAGMA {text}").fetchall()), None)
