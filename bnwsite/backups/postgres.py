"""Copying and replacing a PostgreSQL database, with its own programs."""

import errno
import os
import re
import shutil
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from autopilot import startup
from autopilot.errors import Conflict, Unavailable
from autopilot.migrating import POOL_HINT, Migration, is_pooled
from bnwsite.backups.files import Step

_SETTING = re.compile(rb"SET (\w+) = ")
_IS_THE_NODES = """
DO $$ BEGIN IF NOT EXISTS (SELECT FROM autopilot_identity WHERE id = '{id}' AND role = 'owner') THEN
RAISE 'The database in the backup is not that of its keys'; END IF; END $$;
"""


class Postgres:
    def exists(self) -> bool:
        return bool(connection.introspection.table_names())

    def check_is_unused(self) -> None:
        [others] = _column(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )
        if others:
            raise Conflict(
                "Something else is connected to this database. Stop the node on every machine first."
                + (POOL_HINT if is_pooled() else ""),
                code="already_running",
            )
        _refuse_transaction_pooling()  # Second, since it leaves a pool with an idle connection.

    def back_up(self, path: Path, node_id: str) -> list[Migration]:
        startup.check_database_is_the_nodes()
        _refuse_transaction_pooling()
        _dump(path)
        return sorted(MigrationRecorder(connection).applied_migrations())

    def prepare(self, path: Path, node_id: str) -> None:
        """Turns a backup's dump into a script, which shows that all of it can be read."""
        _program("psql")
        _to_script(path, script := path.with_suffix(".sql"))
        with script.open("a") as file:
            file.write("RESET search_path;" + _IS_THE_NODES.format(id=node_id))
        script.replace(path)

    def replace_with(self, script: Path, aside: Path, undo: list[Step]) -> None:
        old = aside / "database.pgdump"
        if self.exists():
            _dump(old)
        _load(script)
        undo.append(partial(_put_back, old, script))


def _put_back(dump: Path, script: Path) -> None:
    script.write_bytes(b"")
    if dump.exists():
        _to_script(dump, script)
    _load(script)


def _dump(path: Path) -> None:
    _run("pg_dump", *_address(), "--format=custom", "--compress=0", f"--file={path}")


def _to_script(dump: Path, script: Path) -> None:
    _run("pg_restore", "--no-owner", "--no-privileges", f"--file={script}", str(dump))
    # A newer pg_restore opens with settings that an older server lacks. They become comments.
    known = {name.lower() for name in _column("SELECT name FROM pg_settings")}
    with script.open("rb+") as file:
        while (line := file.readline()) and not line.startswith(b"COPY "):
            if (setting := _SETTING.match(line)) and setting[1].decode().lower() not in known:
                file.seek(-len(line), os.SEEK_CUR)
                file.write(b"--" + line[2:])


def _load(script: Path) -> None:
    """One transaction drops the old tables and makes the new ones, so a failure changes nothing."""
    tables = ", ".join(map(connection.ops.quote_name, connection.introspection.table_names()))
    drop = [f"--command=DROP TABLE {tables} CASCADE"] if tables else []
    how = ["--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", "--set=VERBOSITY=terse"]
    _run("psql", *_address(), *how, *drop, f"--file={script}")


def _refuse_transaction_pooling() -> None:
    """PostgreSQL's programs change their session's settings, which the pool would hand on to the node."""
    if not is_pooled():
        return
    ask = "SELECT pg_backend_pid()"
    with closing(connection.copy()) as other, other.cursor() as cursor:
        mine, theirs = set(), set()
        for _ in range(5):
            mine.update(_column(ask))
            theirs.update(cursor.execute(ask).fetchone())
    if len(mine) > 1 or mine & theirs:
        raise Conflict(
            "A backup or a restore cannot go through a pool in transaction mode. For this command, let "
            "BNW_DATABASE_URL name PostgreSQL itself.",
            code="transaction_pooling",
        )


def _column(query: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query)
        return [value for [value] in cursor.fetchall()]


def _address() -> list[str]:
    [_psql, *where, name], _ = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    return ["--no-password", *where, f"--dbname={name}"]


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise Unavailable(f"{name} is not installed. It comes with PostgreSQL's client programs.")


def _run(name: str, *arguments: str) -> None:
    # The password goes in the environment, where other users cannot read it.
    _, secrets = connection.client.settings_to_cmd_args_env(connection.settings_dict, [])
    ran = subprocess.run(
        [_program(name), *arguments],
        env={**os.environ, **(secrets or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if ran.returncode and name != "psql" and os.strerror(errno.ENOSPC) in ran.stderr:
        raise OSError(errno.ENOSPC, "No room")
    if ran.returncode:
        said = [line for line in ran.stderr.splitlines() if "NOTICE" not in line]
        hint = (
            " Its version must be at least that of the server and of the backup."
            if "version" in ran.stderr
            else ""
        )
        raise Unavailable(f"{name} failed: {' '.join(said)[:500]}.{hint}", code="database_unavailable")
