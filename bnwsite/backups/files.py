"""Answers' files, which go into a backup and come out of it still sealed, and the archive's files."""

import re
import shutil
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.core.files import File

from autopilot.invocations.archive import archive_names
from autopilot.invocations.storage import Folder, listing, storage
from autopilot.models.ids import is_id

FOLDER = "files"
Step = Callable[[], object]  # One step back, for a restore that fails.
_MEMBER = re.compile(rf"{FOLDER}/([0-9a-f]{{32}}|archive/[\d-]+/[\w-]+(\.\w+)+)")


def add_files(archive: zipfile.ZipFile) -> None:
    """After the database's snapshot: a file is stored before the row changes, so none is missed."""
    for name in [*_answers(), *archive_names()]:
        # One may be purged meanwhile. An entry of our own making is not compressed.
        with (
            suppress(FileNotFoundError),
            storage().open(name) as file,
            archive.open(zipfile.ZipInfo(f"{FOLDER}/{name}"), "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(file, member)


def file_members(archive: zipfile.ZipFile) -> list[str]:
    return list(filter(_MEMBER.fullmatch, archive.namelist()))


def store_files_from(unpacked: Path, undo: list[Step]) -> None:
    """A name always stands for the same content, so this takes nothing from the node that is here."""
    for path in filter(Path.is_file, (unpacked / FOLDER).rglob("*")):
        name = path.relative_to(unpacked / FOLDER).as_posix()
        if not storage().exists(name):
            undo.append(partial(storage().delete, name))
        elif not isinstance(storage(), Folder):  # Another storage might make up a second name.
            continue
        with path.open("rb") as file:
            storage().save(name, File(file))
        path.write_bytes(b"")  # Frees its room, and still tells that the backup had it.


def move_other_files(folder: Path, *, but: Path) -> None:
    """Those that the backup lacks. The archive stays, since it may hold calls made after the backup."""
    for name in _answers():
        if not (but / FOLDER / name).exists():
            (folder / FOLDER).mkdir(exist_ok=True)
            with storage().open(name) as file, (folder / FOLDER / name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
            storage().delete(name)


def move(source: Path, target: Path, undo: list[Step]) -> None:
    source.replace(target)
    undo.append(partial(target.replace, source))


def _answers() -> list[str]:
    return list(filter(is_id, listing()[1]))
