"""The provider's named secrets: `provider-secrets.env` first, then the environment."""

import io
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import dotenv
from django.utils import timezone
from dotenv.parser import parse_stream

from autopilot.errors import Invalid, NotReady, TooLarge
from autopilot.home import SECRETS_FILE, home_path, running_node
from autopilot.node_settings import get_setting, put_setting
from autopilot.people.node import node_keys
from autopilot.store import write
from autopilot.text import size_in_words, visible

MAX_SECRET_BYTES = 16 * 1024
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
# Settings. Neither holds a value.
_STORED_AT = "secrets_stored_at"  # By a keyed digest of each secret's name and value.
_ENVIRONMENT = "secrets_environment"  # When the node last started, and which of its variables it cannot send.
_tried: ContextVar[dict[str, str] | None] = ContextVar("tried", default=None)


def check_secret_name(name: str) -> None:
    # The name is not repeated: someone may have typed the value in its place.
    if not _NAME.fullmatch(name):
        raise Invalid(
            "A secret is given by its name, such as PETS_API_KEY, never by its value: letters, digits "
            "and _, not starting with a digit.",
            code="bad_secret_name",
        )


def secret_value(name: str) -> str:
    if not (value := _found(name)):
        raise NotReady(f"The secret {name} is not set. {how_to_set([name])}", code="missing_secret")
    return value


def missing_secrets(names: Iterable[str]) -> list[str]:
    """Those that neither this process nor the running node can find."""
    missing = [name for name in names if not _found(name)]
    if missing and (node := running_node()):
        return [name for name in missing if name not in node.environment]
    return missing


def is_sendable(value: str, *, is_key: bool = True) -> bool:
    """A key is one line, with nothing invisible. A certificate or a program's secret may have more lines."""
    text = value.strip() if is_key else "".join(value.split())
    return bool(text) and text.isprintable() and visible(text) == text


def unsendable_secrets(names: Iterable[str], keys: Collection[str]) -> list[str]:
    """Of those that are set, here or for the running node."""

    def is_bad(name: str) -> bool:
        if value := _found(name):
            return not is_sendable(value, is_key=name in keys)
        return name in get_setting(_ENVIRONMENT, {}).get("bad_keys" if name in keys else "bad_texts", ())

    return list(filter(is_bad, names))


def unsendable(names: Sequence[str]) -> NotReady:
    return NotReady(
        f"The secret {', '.join(names)} is blank, or holds a line break or an invisible character, so it "
        f"cannot be sent. {how_to_set(names)}",
        code="bad_secret",
    )


def how_to_set(names: Iterable[str]) -> str:
    return f"Run {' and '.join(f'`bnw provider secret set {name}`' for name in names)}."


def note_environment() -> None:
    """For commands, which run without the node's variables. Call it as the node starts."""
    given = {name: value for name, value in os.environ.items() if value and _NAME.fullmatch(name)}
    bad = {
        kind: [name for name, value in given.items() if not is_sendable(value, is_key=is_key)]
        for kind, is_key in (("bad_keys", True), ("bad_texts", False))
    }
    with write():
        put_setting(_ENVIRONMENT, {"version": 1, "at": timezone.now().timestamp(), **bad})


def secret_set_at(name: str) -> datetime:
    """When it got its value. Failing a record, when the file was last edited or the node last started."""
    if value := _in_file().get(name):
        recorded = get_setting(_STORED_AT, {}).get(_digest(name, value))
        moment = recorded or home_path(SECRETS_FILE).stat().st_mtime
    else:
        moment = get_setting(_ENVIRONMENT, {}).get("at", 0)
    return datetime.fromtimestamp(moment, UTC)


def secrets_version() -> object:
    """Differs after any edit of the file."""
    with suppress(OSError):
        status = home_path(SECRETS_FILE).stat()
        return status.st_ino, status.st_ctime_ns, status.st_size
    return None


def stored_secret_names() -> list[str]:
    return sorted(name for name, value in _stored().items() if value)


def checked_secret(name: str, value: str) -> str:
    """The value as it is stored."""
    check_secret_name(name)
    value = value.strip()
    if not value:
        raise Invalid(f"The value for {name} is empty.", code="empty_secret")
    if "\0" in value:
        raise Invalid(f"The value for {name} holds a NUL character. Give it as UTF-8 text.")
    if len(value.encode()) > MAX_SECRET_BYTES:
        raise TooLarge(f"The value for {name} is over {size_in_words(MAX_SECRET_BYTES)}.")
    return value


@contextmanager
def as_if_stored(values: Mapping[str, str]) -> Iterator[None]:
    """A file cannot be rolled back, so a change is tried with its secrets before they are written."""
    outside = _tried.set({**(_tried.get() or {}), **values})
    try:
        yield
    finally:
        _tried.reset(outside)


def store_secrets(values: Mapping[str, str]) -> None:
    """An empty value removes its secret. Call inside `write()`."""
    if not values:
        return
    path, now = home_path(SECRETS_FILE), timezone.now()
    before = _in_file()  # This also keeps further secrets out of a file that others can read.
    times = {
        _digest(name, value): (now if name in values else secret_set_at(name)).timestamp()
        for name, value in (before | dict(values)).items()
        if value
    }
    put_setting(_STORED_AT, {"version": 1, **times})
    for name, value in values.items():
        path.touch(mode=0o600)
        if value:
            dotenv.set_key(path, name, value, follow_symlinks=True)
        else:
            dotenv.unset_key(path, name, follow_symlinks=True)


def free_secret_name(service: str, ending: str = "SECRET") -> str:
    """One that is not set, so that no other service's key is replaced or sent to this one."""
    stem = re.sub(r"\W|^(?=\d)", "_", service.upper(), flags=re.ASCII) + f"_{ending}"
    numbered = (f"{stem}_{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if missing_secrets([name]))


def _found(name: str) -> str | None:
    return _stored().get(name) or os.environ.get(name)


def _digest(name: str, value: str) -> str:
    return node_keys().derive("secret digest", f"{name}={value}".encode()).hex()[:16]


def _stored() -> dict[str, str]:
    return _in_file() | (_tried.get() or {})


def _in_file() -> dict[str, str]:
    path = home_path(SECRETS_FILE)
    try:
        status = path.stat()
    except FileNotFoundError:
        return {}
    if os.name == "posix" and status.st_mode & 0o077:
        raise NotReady(
            f"Other users can read or change {SECRETS_FILE}, so it is not used. Run `chmod 600 {path}`.",
            code="unsafe_secrets_file",
        )
    return _read(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1)
def _read(path: Path, _version: tuple[int, int, int]) -> dict[str, str]:
    try:
        lines = list(parse_stream(io.StringIO(path.read_text(encoding="utf-8-sig"))))
    except UnicodeDecodeError:
        raise NotReady(f"{path} is not UTF-8 text. Save it as UTF-8.", code="bad_secrets_file") from None
    for line in lines:
        # Skipping the line would silently fall back on the environment's value.
        if line.error:
            text = line.original.string  # It begins with the empty lines before the faulty one.
            number = line.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise NotReady(f"Line {number} of {path} is not of the form NAME=value.", code="bad_secrets_file")
    return {line.key: line.value or "" for line in lines if line.key}
