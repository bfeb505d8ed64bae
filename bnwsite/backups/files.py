"""Answers' files, which go into a backup and come out of it still sealed."""

import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

from autopilot.invocations.storage import storage, store, stored_names
from autopilot.models.ids import is_id

FOLDER = "files"


def add_files(archive: zipfile.ZipFile) -> None:
    """After the database's snapshot: a file is stored before its result, so none that it names is missed."""
    for name in filter(is_id, stored_names()):
        # One may be purged meanwhile. An entry of our own making is not compressed.
        with (
            suppress(FileNotFoundError),
            storage().open(name) as file,
            archive.open(zipfile.ZipInfo(f"{FOLDER}/{name}"), "w", force_zip64=True) as member,
        ):
            shutil.copyfileobj(file, member)


def file_members(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if is_id(name.removeprefix(f"{FOLDER}/"))]


def move_files_into(folder: Path) -> None:
    for name in stored_names():
        (folder / FOLDER).mkdir(exist_ok=True)
        with storage().open(name) as file, (folder / FOLDER / name).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        storage().delete(name)


def store_files_from(folder: Path) -> None:
    for path in (folder / FOLDER).glob("*"):
        with path.open("rb") as file:
            store(path.name, file)
        path.unlink()
