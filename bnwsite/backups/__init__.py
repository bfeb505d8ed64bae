"""Backing a node up, and restoring it.

A backup is a ZIP file: manifest.json, keys.json, the database, provider-secrets.env if there is one,
and answers' files under files/.
"""

import json
import shutil
import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from autopilot import home, startup
from autopilot.errors import Invalid
from autopilot.home import KEYS_FILE, RESTORING_FILE, SECRETS_FILE, home_path, write_private
from autopilot.invocations.restoring import settle_restore, used_keys
from autopilot.migrating import check_nothing_runs, is_behind
from autopilot.people import node
from autopilot.people.actors import Actor
from bnwsite.backups.databases import database
from bnwsite.backups.files import add_files, file_members, move_files_into, store_files_from

VERSION = 1
_MANIFEST, _DATABASE = "manifest.json", "database"
_MAX_MANIFEST_BYTES = 1 << 20


@dataclass(frozen=True)
class Restored:
    id: str
    backed_up_at: str
    ended: int  # Requests that were unfinished in the backup.
    replaced: str | None  # The folder that holds what was here before.


def write_backup(out: BinaryIO) -> None:
    manifest = {
        "type": "bnw-backup",
        "version": VERSION,
        "backed_up_at": timezone.now().isoformat(timespec="seconds"),
        "database": connection.display_name,
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
    }
    with _scratch() as scratch, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        database().copy_to(Path(scratch, _DATABASE))
        archive.writestr(_MANIFEST, json.dumps(manifest))
        archive.write(Path(scratch, _DATABASE), _DATABASE)
        for name in (KEYS_FILE, SECRETS_FILE):
            if home_path(name).exists():
                archive.write(home_path(name), name)
        add_files(archive)


def restore_backup(source: str, *, by: Actor) -> Restored:
    """`source` is a file's name, or - for standard input. Nothing changes unless the backup is whole."""
    by.check_owner()
    home.create_home()
    everyone = (home.WEB, home.WORKER, home.RESTORE)
    with home.occupy_home(home.RESTORE, not_beside=everyone), _scratch() as scratch:
        unpacked = Path(scratch)
        manifest = _unpack(source, unpacked)
        database().check_is_unused()
        if manifest["is_behind"]:
            check_nothing_runs()  # Migrating would refuse too, but only once the database is replaced.
        used = _keys_used_so_far()
        replaced = _set_aside()
        database().replace_with(unpacked / _DATABASE)
        store_files_from(unpacked)
        for name in (KEYS_FILE, SECRETS_FILE):
            if (unpacked / name).exists():
                write_private(home_path(name), (unpacked / name).read_bytes())
        node.forget_node_keys()
        startup.set_up_node()
        ended = settle_restore(used, by=by, backed_up_at=manifest["backed_up_at"])
        home_path(RESTORING_FILE).unlink()
    return Restored(node.node_keys().id, manifest["backed_up_at"], ended, str(replaced) if replaced else None)


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=home_path(), prefix=".backup-")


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


def _keys_used_so_far() -> set[str]:
    """Kept in the file that marks the restore, so that a second attempt still has them."""
    marker = home_path(RESTORING_FILE)
    used = set(marker.read_text().split()) if marker.exists() else set()
    with suppress(DatabaseError):  # It may be the very loss of the database that calls for a restore.
        used |= used_keys() if database().exists() else set()
    write_private(marker, "\n".join(used).encode())
    return used


def _set_aside() -> Path | None:
    files = [path for path in map(home_path, (KEYS_FILE, SECRETS_FILE)) if path.exists()]
    if not files and not database().exists():
        return None
    folder = Path(tempfile.mkdtemp(dir=home_path(), prefix=f"replaced-{timezone.now():%Y%m%d-%H%M%S}-"))
    database().move_into(folder)
    move_files_into(folder)
    for path in files:
        path.rename(folder / path.name)
    return folder
