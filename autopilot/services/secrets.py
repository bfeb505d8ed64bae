"""The provider's named secrets: `provider-secrets.env` first, then the environment."""

import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path

import dotenv
from dotenv.parser import parse_stream

from autopilot.errors import Invalid, NotReady, TooLarge
from autopilot.home import SECRETS_FILE, home_path, running_node
from autopilot.text import size_in_words

MAX_SECRET_BYTES = 16 * 1024
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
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
    value = _stored().get(name) or os.environ.get(name)
    if not value:
        raise NotReady(
            f"The secret {name} is not set. Run `bnw provider secret set {name}`.", code="missing_secret"
        )
    return value


def missing_secrets(names: Iterable[str]) -> list[str]:
    """Those that neither this process nor the running node can find."""
    missing = [name for name in names if not (_stored().get(name) or os.environ.get(name))]
    if missing and (node := running_node()):
        return [name for name in missing if name not in node.environment]
    return missing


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
    path = home_path(SECRETS_FILE)
    for name, value in values.items():
        _stored()  # A file that others can read gets no further secret.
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
