"""Write several files into one folder: all of them, or none."""

import json
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from rwx.errors import RwxError


def check_free(targets: Iterable[Path], *, force: bool, source: Path | None) -> None:
    for target in targets:
        try:
            taken = target.exists() or target.is_symlink()
        except OSError as error:
            raise _cannot_write(target, error) from None
        if source and target.exists() and source.exists() and target.samefile(source):
            raise RwxError(
                f"{target} is the document itself. Choose another folder with -o.", code="conflict"
            )
        if target.is_dir():
            raise RwxError(f"{target} is a folder, so nothing was written.", code="conflict")
        if taken and not force:
            raise RwxError(f"{target} exists, so nothing was written. --force replaces it.", code="conflict")


def write_all(folder: Path, contents: Mapping[str, object], *, force: bool) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".rwx-", dir=folder) as temporary:
            staging = Path(temporary)
            for number, value in enumerate(contents.values()):
                text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
                # Half a surrogate pair, as in an undecodable file name, becomes its JSON escape.
                (staging / f"new-{number}").write_bytes(text.encode(errors="backslashreplace"))
            _swap_in(staging, [folder / name for name in contents], force=force)
    except OSError as error:
        raise _cannot_write(folder, error) from None


def _swap_in(staging: Path, targets: list[Path], *, force: bool) -> None:
    with ExitStack() as undo:
        for number, target in enumerate(targets):
            if force and (target.is_file() or target.is_symlink()):
                undo.callback(target.replace(staging / f"old-{number}").replace, target)
            # Claiming the name fails if another program has made the file since it was checked.
            target.touch(exist_ok=False)
            undo.callback(target.unlink)
            (staging / f"new-{number}").replace(target)
        undo.pop_all()


def _cannot_write(place: Path, error: OSError) -> RwxError:
    return RwxError(f"Cannot write to {place}: {error.strerror}. Nothing was written.", code="not_written")
