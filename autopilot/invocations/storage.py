"""Where answers' sealed files are kept: a Django storage, with each file under its invocation's id."""

import json
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage, storages

from autopilot.home import home_path, private_file
from autopilot.models.ids import ID_LENGTH, is_id


class Folder(FileSystemStorage):
    """A file appears whole or not at all, and is on disk before the result that names it."""

    def _save(self, name: str, content: IO[bytes]) -> str:
        Path(self.location).mkdir(mode=0o700, parents=True, exist_ok=True)
        with private_file(Path(self.path(name))) as file:
            shutil.copyfileobj(content, file)
        return name


def storage() -> Storage:
    return _storage(settings.BNW_FILE_STORAGE or str(home_path("files")))


def store(invocation_id: str, sealed: IO[bytes]) -> None:
    storage().save(invocation_id, File(sealed))


def stored_names() -> dict[str, str]:
    """Each with its invocation's id. A save that a crash interrupted may have left a variant of that."""
    names: list[str] = []
    with suppress(FileNotFoundError):
        _, names = storage().listdir("")
    return {name: id for name in names if is_id(id := name.removeprefix(".")[:ID_LENGTH])}


@lru_cache(maxsize=8)
def _storage(setting: str) -> Storage:
    if setting.startswith("{"):
        return storages.create_storage(json.loads(setting))
    return Folder(setting, allow_overwrite=True)
