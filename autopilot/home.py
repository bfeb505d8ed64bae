"""The folder that holds a node's state, and what it tells about a node running on it."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from autopilot.errors import Conflict, Unavailable

KEYS_FILE = "keys.json"
SECRETS_FILE = "provider-secrets.env"
_RUNNING_FILE = "running.json"
_RUNNING_LOCK = "running.lock"


def home_path(name: str = "") -> Path:
    return Path(settings.BNW_HOME, name)


def create_home() -> None:
    home = home_path()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            home.chmod(0o700)
    except OSError as error:
        raise Unavailable(f"Cannot use {home} as BNW_HOME: {error.strerror}.", code="bad_home") from None


def write_private(path: Path, data: bytes) -> None:
    """Replace a file in one step, readable by this user alone, and on disk before we return."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


@dataclass(frozen=True)
class RunningNode:
    pid: int
    url: str
    environment: list[str]  # Names only: commands must know which secrets the node has there.


@contextmanager
def occupy_home(url: str = "") -> Iterator[None]:
    """Be the one node on this home. The system frees the lock however the process ends."""
    with ExitStack() as stack:
        try:
            # The short wait outlasts a command that is only looking.
            stack.enter_context(FileLock(home_path(_RUNNING_LOCK), timeout=0.5))
        except Timeout:
            other = running_node()
            where = f" (process {other.pid}, {other.url})" if other else ""
            raise Conflict(
                f"A node is already running on {home_path()}{where}. Stop it, or set another BNW_HOME.",
                code="already_running",
            ) from None
        names = sorted(name for name, value in os.environ.items() if value)
        note = {"version": 1, "pid": os.getpid(), "url": url, "environment": names}
        write_private(home_path(_RUNNING_FILE), json.dumps(note).encode())
        stack.callback(home_path(_RUNNING_FILE).unlink, missing_ok=True)
        yield


def running_node() -> RunningNode | None:
    try:
        note = json.loads(home_path(_RUNNING_FILE).read_bytes())
    except FileNotFoundError:
        return None
    try:
        with FileLock(home_path(_RUNNING_LOCK), blocking=False):
            return None  # The note outlived a crash.
    except Timeout:
        return RunningNode(note["pid"], note["url"], note["environment"])


def node_url() -> str:
    """The address to put in links and cards, without a trailing slash."""
    if settings.BNW_PUBLIC_URL:
        return str(settings.BNW_PUBLIC_URL)
    running = running_node()
    return running.url if running else f"http://{settings.BNW_DEFAULT_HOST}:{settings.BNW_DEFAULT_PORT}"
