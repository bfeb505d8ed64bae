"""A Django storage for answers' sealed files, each under its invocation's id, and for the archive."""

import json
import os
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, storages

from autopilot.errors import Unavailable
from autopilot.home import home_path, private_file
from autopilot.models import Invocation
from autopilot.store import write


class Folder(FileSystemStorage):
    """A file appears whole or not at all, and is on disk before the result that names it."""

    def _save(self, name: str, content: IO[bytes]) -> str:
        Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
        Path(self.path(name)).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(Path(self.path(name))) as file:
            shutil.copyfileobj(content, file)
        return name


def storage() -> Storage:
    return _storage(settings.BNW_FILE_STORAGE or str(home_path("files")))


def free_for_files() -> int | None:
    """None unless the storage is a folder, and has been used."""
    if isinstance(folder := storage(), Folder):
        with suppress(FileNotFoundError):
            return shutil.disk_usage(folder.location).free
    return None


def store(invocation_id: str, sealed: IO[bytes]) -> None:
    size = sealed.seek(0, os.SEEK_END)
    sealed.seek(0)
    if (free := free_for_files()) is not None and size > free // 2:
        raise Unavailable("The file would take over half of the disk that is still free.", code="low_disk")
    # First, so that retention also finds a file that a crash left without its result.
    with suppress(Unavailable), write(beside=()):
        Invocation.objects.filter(id=invocation_id).update(file_bytes=size)
    storage().save(invocation_id, File(sealed))


def discard(invocation_id: str, *, interrupted: bool) -> None:
    storage().delete(invocation_id)
    if interrupted and isinstance(folder := storage(), Folder):
        for draft in Path(folder.location).glob(f".{invocation_id}.*"):
            draft.unlink(missing_ok=True)


def listing(folder: str = "") -> tuple[list[str], list[str]]:
    """Its folders and its files, sorted, without drafts."""
    try:
        folders, files = storage().listdir(folder)
    except FileNotFoundError:
        return [], []
    return sorted(folders), sorted(name for name in files if not name.startswith("."))


@lru_cache(maxsize=8)
def _storage(setting: str) -> Storage:
    if setting.startswith("{"):
        return storages.create_storage(json.loads(setting))
    return Folder(setting, allow_overwrite=True)
