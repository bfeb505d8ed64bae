"""Backing a node up, and restoring it.

A backup is a ZIP file: manifest.json, keys.json, the database, provider-secrets.env if there is one,
and answers' files and the archive under files/.
"""

import errno
import json
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from django.db import connection
from django.utils import timezone

from autopilot import home, startup
from autopilot.crypto.keys import Keys
from autopilot.errors import Invalid, Unavailable
from autopilot.home import KEYS_FILE, RESTORING_FILE, SECRETS_FILE, home_path, write_private
from autopilot.invocations.restoring import lines_to_carry, settle_restore
from autopilot.migrating import check_nothing_runs, is_behind
from autopilot.people import node
from autopilot.people.actors import Actor
from bnwsite.backups.files import Step, add_files, file_members, move, move_other_files, store_files_from
from bnwsite.backups.postgres import Postgres
from bnwsite.backups.sqlite import Sqlite

VERSION = 1
_MANIFEST, _DATABASE = "manifest.json", "database"
_OWN_FILES = (KEYS_FILE, SECRETS_FILE)
_MAX_MANIFEST_BYTES = 1 << 20


@dataclass(frozen=True)
class Restored:
    id: str
    backed_up_at: str
    ended: int  # Requests that were unfinished in the backup.
    replaced: str | None  # The folder that holds what was here before.


def database() -> Sqlite | Postgres:
    return Sqlite() if connection.vendor == "sqlite" else Postgres()


def write_backup(out: BinaryIO, scratch_in: Path) -> None:
    """Writes nothing in the home. The database's copy stands in `scratch_in` until it is packed."""
    startup.check_no_restore()
    if not home_path(KEYS_FILE).exists():
        startup.open_node()
    with (
        _scratch(scratch_in) as scratch,
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        manifest: dict[str, Any] = {
            "type": "bnw-backup",
            "version": VERSION,
            "backed_up_at": timezone.now().isoformat(timespec="seconds"),
            "database": connection.display_name,
        }
        with needing_room(scratch_in):
            manifest["migrations"] = database().back_up(Path(scratch, _DATABASE), node.node_keys().id)
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.write(Path(scratch, _DATABASE), _DATABASE)
        for name in _OWN_FILES:
            if home_path(name).exists():
                archive.write(home_path(name), name)
        add_files(archive)


@contextmanager
def needing_room(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise Unavailable(f"There is not enough room in {folder.absolute()}.", code="system_error") from None


def restore_backup(source: str, *, by: Actor) -> Restored:
    """`source` is a file's name, or - for standard input. If it fails, the node is as it was."""
    by.check_owner()
    home.create_home()
    everyone = (home.WEB, home.WORKER, home.RESTORE)
    with (
        needing_room(home_path()),
        home.occupy_home(home.RESTORE, not_beside=everyone),
        _scratch(home_path()) as scratch,
    ):
        unpacked = Path(scratch)
        manifest = _unpack(source, unpacked)
        database().check_is_unused()
        database().prepare(unpacked / _DATABASE, manifest["id"])
        if manifest["is_behind"]:
            check_nothing_runs()  # Migrating would refuse too, but only once the database is replaced.
        with _undone_on_failure() as undo:
            carried = _mark_as_restoring(undo)
            replaced = _replace(unpacked, undo)
            startup.set_up_node()
            ended = settle_restore(carried, by=by, source=f"the backup of {manifest['backed_up_at']}")
        home_path(RESTORING_FILE).unlink()
        move_other_files(replaced, but=unpacked)
    if is_empty := not any(replaced.iterdir()):
        replaced.rmdir()
    return Restored(manifest["id"], manifest["backed_up_at"], ended, None if is_empty else str(replaced))


@contextmanager
def _undone_on_failure() -> Iterator[list[Step]]:
    """If a step back fails too, or the process is ended, the mark stays and keeps the node shut."""
    undo: list[Step] = []
    try:
        yield undo
    except Exception:
        for step in reversed(undo):
            step()
        raise


def _scratch(folder: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=folder, prefix=".backup-")


def _unpack(source: str, folder: Path) -> dict[str, Any]:
    path = Path(source)
    if source == "-":
        source, path = "Standard input", folder / "backup.zip"
        with path.open("wb") as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
    try:
        with zipfile.ZipFile(path) as archive:
            with archive.open(_MANIFEST) as file:
                manifest = _checked(json.loads(file.read(_MAX_MANIFEST_BYTES)))
            optional = {SECRETS_FILE} & set(archive.namelist())
            archive.extractall(folder, [_DATABASE, KEYS_FILE, *optional, *file_members(archive)])
        manifest["id"] = Keys.load((folder / KEYS_FILE).read_bytes()).id
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError):
        raise Invalid(
            f"{source} is not a backup that `bnw node backup` wrote, or it is damaged.", code="bad_backup"
        ) from None
    return manifest


def _checked(manifest: Any) -> dict[str, Any]:
    match manifest:
        case {"type": "bnw-backup", "version": int(version)} if version != VERSION:
            raise Invalid(f"The backup is in format version {version}. Upgrade BNW first.", code="too_new")
        case {
            "type": "bnw-backup",
            "backed_up_at": str(),
            "database": str(kind),
            "migrations": list(applied),
        }:
            if kind != connection.display_name:
                raise Invalid(
                    f"The backup is of a {kind} database, and this node uses {connection.display_name}. "
                    "Set BNW_DATABASE_URL as it was.",
                    code="bad_backup",
                )
            return {**manifest, "is_behind": is_behind(map(tuple, applied), "The backup")}
    raise ValueError("not a manifest")


def _mark_as_restoring(undo: list[Step]) -> set[str]:
    """Returns what must outlive the old database. The mark holds that, so a second attempt still has it."""
    marker = home_path(RESTORING_FILE)
    carried = set(lines_to_carry() if database().exists() else ())
    if marker.exists():
        carried.update(marker.read_text().splitlines())
    else:
        undo.append(marker.unlink)
    write_private(marker, "\n".join(carried).encode())
    return carried


def _replace(unpacked: Path, undo: list[Step]) -> Path:
    """Returns the folder that holds what was here."""
    folder = Path(tempfile.mkdtemp(dir=home_path(), prefix=f"replaced-{timezone.now():%Y%m%d-%H%M%S}-"))
    undo += [partial(shutil.rmtree, folder), node.forget_node_keys]
    store_files_from(unpacked, undo)
    database().replace_with(unpacked / _DATABASE, folder, undo)
    for name in _OWN_FILES:
        if home_path(name).exists():
            move(home_path(name), folder / name, undo)
        if (unpacked / name).exists():
            undo.append(partial(home_path(name).unlink, missing_ok=True))
            write_private(home_path(name), (unpacked / name).read_bytes())
    node.forget_node_keys()
    return folder
