"""The provider's named secrets: `provider-secrets.env` first, then the environment."""

import io
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import dotenv
from dotenv.parser import parse_stream

from autopilot.errors import Invalid, NotFound, NotReady, TooLarge
from autopilot.home import SECRETS_FILE, home_path, running_node
from autopilot.people import audit
from autopilot.store import write
from autopilot.terms_version import terms_changed
from autopilot.text import size_in_words, suggestion

MAX_SECRET_BYTES = 16 * 1024
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")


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


def set_secret(name: str, value: str, *, by: str) -> None:
    check_secret_name(name)
    value = value.strip()
    if not value:
        raise Invalid(f"The value for {name} is empty.", code="empty_secret")
    if "\0" in value:
        raise Invalid(f"The value for {name} holds a NUL character. Give it as UTF-8 text.")
    if len(value.encode()) > MAX_SECRET_BYTES:
        raise TooLarge(f"The value for {name} is over {size_in_words(MAX_SECRET_BYTES)}.")
    with write():
        _stored()  # A file that others can read gets no further secret.
        path = home_path(SECRETS_FILE)
        path.touch(mode=0o600)
        dotenv.set_key(path, name, value, follow_symlinks=True)
        audit.record(by, "secret.set", name)
        terms_changed()


def remove_secret(name: str, *, by: str) -> None:
    check_secret_name(name)
    with write():
        if name not in _stored():
            raise NotFound(f"{SECRETS_FILE} has no secret {name}.{suggestion(name, _stored())}")
        dotenv.unset_key(home_path(SECRETS_FILE), name, follow_symlinks=True)
        audit.record(by, "secret.remove", name)
        terms_changed()


def _stored() -> dict[str, str]:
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
