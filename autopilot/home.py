"""The folder that holds a node's state, and what it tells about the processes running on it."""

import json
import os
import tempfile
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.db import connection
from filelock import FileLock, Timeout

from autopilot.errors import Conflict, NotFound, Unavailable

KEYS_FILE = "keys.json"
SECRETS_FILE = "provider-secrets.env"
PROGRESS_FILE = "progress.json"  # How far the database had got when this home last saw it.
RESTORING_FILE = "restoring"  # There from the first step of a restore to the last.
WEB, WORKER, RESTORE = "node", "worker", "restore"
_RUNNING = "running"


def home_path(name: str = "") -> Path:
    return _joined(settings.BNW_HOME, name)


_joined = lru_cache(maxsize=64)(Path)


def create_home() -> None:
    home = home_path()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            home.chmod(0o700)
    except OSError as error:
        raise Unavailable(f"Cannot use {home} as BNW_HOME: {error.strerror}.", code="bad_home") from None


def write_private(path: Path, data: bytes) -> None:
    with private_file(path) as file:
        file.write(data)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """Replace a file in one step, readable by this user alone, and on disk before we return."""
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent}.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
        _sync_folder(path.parent)
    finally:
        Path(draft).unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    """Or a power cut could undo the renaming."""
    with suppress(OSError):  # Not every system can.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@dataclass(frozen=True)
class Occupant:
    """A process that stays on this home: a web process, a worker, or a restore."""

    role: str
    pid: int
    url: str
    public_url: str
    database: str
    environment: list[str]  # Names only: commands must know which secrets the node has there.

    @property
    def whereabouts(self) -> str:
        return ", ".join(filter(None, [f"process {self.pid}", self.url]))


@contextmanager
def occupy_home(role: str, url: str = "", *, not_beside: Collection[str] = ()) -> Iterator[None]:
    """Leave a note under a lock, which the system frees however the process ends."""
    folder = home_path(_RUNNING)
    folder.mkdir(exist_ok=True)
    lock = folder / f"{uuid.uuid4().hex}.lock"
    with ExitStack() as stack:
        with FileLock(home_path("setup.lock")):
            for other in occupants():
                if other.role in not_beside:
                    raise _taken_by(other, role)
            for left_by_a_crash in [each for each in folder.glob("*.lock") if not _is_held(each)]:
                _remove_note(left_by_a_crash)
            stack.callback(_remove_note, lock)
            stack.enter_context(FileLock(lock))
            names = sorted(name for name, value in os.environ.items() if value)
            me = Occupant(role, os.getpid(), url, settings.BNW_PUBLIC_URL, connection.display_name, names)
            write_private(lock.with_suffix(".json"), json.dumps({"version": 1, **asdict(me)}).encode())
        yield


def occupants() -> list[Occupant]:
    found = []
    for path in sorted(home_path(_RUNNING).glob("[!.]*.json")):
        with suppress(FileNotFoundError):
            note = json.loads(path.read_bytes())
            if _is_held(path.with_suffix(".lock")):
                found.append(Occupant(*(note[field.name] for field in fields(Occupant))))
    return found


def running_node() -> Occupant | None:
    return next((each for each in occupants() if each.role == WEB), None)


def known_url() -> str:
    """Where this node is reached, without a trailing slash. Empty if stopped, with no public address."""
    if settings.BNW_PUBLIC_URL:
        return str(settings.BNW_PUBLIC_URL)
    running = running_node()
    return (running.public_url or running.url) if running else ""


def node_url() -> str:
    """The address for the owner's links: failing a known one, where `bnw up` will listen."""
    return known_url() or f"http://{settings.BNW_DEFAULT_HOST}:{settings.BNW_DEFAULT_PORT}"


def mcp_url() -> str:
    return f"{node_url()}/mcp"


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True


def _remove_note(lock: Path) -> None:
    lock.with_suffix(".json").unlink(missing_ok=True)
    lock.unlink(missing_ok=True)


def _taken_by(other: Occupant, newcomer: str) -> Conflict:
    if other.role == RESTORE:
        remedy = "Wait until it has finished."
    else:
        remedy = "Stop it first." if newcomer == RESTORE else "Stop it, or set another BNW_HOME."
    return Conflict(
        f"A {other.role} is already running on {home_path()} ({other.whereabouts}). {remedy}",
        code="already_running",
    )
