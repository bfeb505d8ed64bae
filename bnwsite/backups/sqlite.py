"""Copying and replacing an SQLite database."""

import errno
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from django.db import connection

from autopilot.errors import Invalid, Unavailable
from autopilot.migrating import Migration, is_behind
from autopilot.store import unavailable
from bnwsite.backups.files import Step, move


class Sqlite:
    def __init__(self) -> None:
        self._path = Path(connection.settings_dict["NAME"])

    def exists(self) -> bool:
        return self._path.exists()

    def check_is_unused(self) -> None:
        """Its users are all on this home, where they are seen already."""

    def back_up(self, path: Path, node_id: str) -> list[Migration]:
        try:
            try:
                _snapshot(self._path, path)
            except sqlite3.OperationalError:
                # Even to read, SQLite makes files beside the database. The home may be full or read-only.
                path.unlink(missing_ok=True)
                _snapshot(self._copied_beside(path), path)
            migrations = _migrations_of(path, node_id)
        except sqlite3.Error as error:
            if error.sqlite_errorname in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
                raise OSError(errno.ENOSPC, "No room") from None
            raise unavailable(str(error)) from None
        if not migrations:
            raise Unavailable(f"{self._path} is empty, or is another node's.", code="wrong_database")
        return migrations

    def prepare(self, path: Path, node_id: str) -> None:
        """Checks a backup's database."""
        try:
            with closing(sqlite3.connect(path)) as copy:
                is_whole = copy.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
            migrations = _migrations_of(path, node_id) if is_whole else []
        except sqlite3.Error:
            migrations = []
        if not migrations:
            raise Invalid("The backup's database is damaged, or is not that of its keys.", code="bad_backup")
        is_behind(migrations, "The backup")
        with path.open("rb+") as file:
            os.fsync(file.fileno())

    def replace_with(self, path: Path, aside: Path, undo: list[Step]) -> None:
        connection.close()
        for old in self._files():
            move(old, aside / old.name, undo)
        undo.append(self._remove)
        path.replace(self._path)

    def _remove(self) -> None:
        connection.close()
        for path in self._files():
            path.unlink()

    def _files(self) -> list[Path]:
        """With its write-ahead log."""
        return [path for end in ("", "-wal", "-shm") if (path := Path(f"{self._path}{end}")).exists()]

    def _copied_beside(self, path: Path) -> Path:
        if not self.exists():
            raise Unavailable(f"There is no {self._path}. Check BNW_DATABASE_URL.", code="wrong_database")
        before = self._changed_at()
        for each in before:
            shutil.copyfile(each, path.with_name(each.name))
        if self._changed_at() != before:
            raise unavailable("it changed while it was being copied")
        return path.with_name(self._path.name)

    def _changed_at(self) -> dict[Path, int]:
        return {each: each.stat().st_mtime_ns for each in self._files() if not each.name.endswith("-shm")}


def _snapshot(source: Path, target: Path) -> None:
    """Of one moment, and no writer has to wait."""
    with closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=rw", uri=True, timeout=10)) as database:
        database.execute("VACUUM INTO ?", [str(target)])


def _migrations_of(path: Path, node_id: str) -> list[Migration]:
    """Empty unless it is that node's database."""
    with closing(sqlite3.connect(path)) as copy:
        if not (
            copy.execute("SELECT 1 FROM sqlite_master WHERE name = 'autopilot_identity'").fetchone()
            and copy.execute(
                "SELECT 1 FROM autopilot_identity WHERE id = ? AND role = 'owner'", [node_id]
            ).fetchone()
        ):
            return []
        return sorted(copy.execute("SELECT app, name FROM django_migrations"))
