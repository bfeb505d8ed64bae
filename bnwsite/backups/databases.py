"""Copying and replacing the database, each kind with its own tools."""

import os
import shutil
import subprocess
from pathlib import Path

from django.db import connection

from autopilot.errors import Conflict, Unavailable


def database() -> "Sqlite | Postgres":
    return Sqlite() if connection.vendor == "sqlite" else Postgres()


class Sqlite:
    def __init__(self) -> None:
        self._path = Path(connection.settings_dict["NAME"])

    def exists(self) -> bool:
        return self._path.exists()

    def check_is_unused(self) -> None:
        """Its users are all on this home, where they are seen already."""

    def copy_to(self, path: Path) -> None:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(path)])  # One snapshot, and no writer has to wait.

    def move_into(self, folder: Path) -> None:
        connection.close()
        for path in self._path.parent.glob(f"{self._path.name}*"):  # With its write-ahead log.
            path.rename(folder / path.name)

    def replace_with(self, path: Path) -> None:
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        connection.close()
        path.replace(self._path)


class Postgres:
    def exists(self) -> bool:
        return bool(connection.introspection.table_names())

    def check_is_unused(self) -> None:
        _program("pg_restore")
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
                " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
            )
            [others] = cursor.fetchone()
        if others:
            raise Conflict(
                "Something else is connected to this database. Stop the node on every machine first.",
                code="already_running",
            )

    def copy_to(self, path: Path) -> None:
        _run("pg_dump", "--format=custom", "--compress=0", f"--file={path}")

    def move_into(self, folder: Path) -> None:
        self.copy_to(folder / "database.pgdump")
        with connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)} CASCADE")

    def replace_with(self, path: Path) -> None:
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise Unavailable(f"{name} is not installed. It comes with PostgreSQL's client programs.")


def _run(name: str, *arguments: str) -> None:
    # The password goes in the environment, where other users cannot read it.
    [_psql, *where, database_name], secrets = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, []
    )
    command = [_program(name), "--no-password", *where, f"--dbname={database_name}", *arguments]
    ran = subprocess.run(
        command, env={**os.environ, **(secrets or {})}, capture_output=True, text=True, errors="replace"
    )
    if ran.returncode:
        raise Unavailable(f"{name} failed: {ran.stderr.strip()[:500]}", code="database_unavailable")
