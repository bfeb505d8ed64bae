"""Reading the BNW_* environment variables. A value that makes no sense stops the command."""

import importlib.util
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
import platformdirs

from autopilot.errors import Invalid


def home() -> Path:
    chosen = os.environ.get("BNW_HOME")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_data_path("bnw", appauthor=False)
    )


def public_url() -> str:
    url = os.environ.get("BNW_PUBLIC_URL", "").strip().rstrip("/")
    if url and not _is_origin(url):
        raise _bad("BNW_PUBLIC_URL", "an address without a path, such as https://bnw.example.com")
    return url.lower()


def redis_url() -> str:
    url = os.environ.get("BNW_REDIS_URL", "").strip()
    if url and not url.startswith(("redis://", "rediss://")):
        raise _bad("BNW_REDIS_URL", "an address such as redis://localhost:6379/0")
    return url


def outbound_proxy() -> str:
    url = os.environ.get("BNW_OUTBOUND_PROXY", "").strip().rstrip("/")
    if url and not (url.startswith("http://") and _is_origin(re.sub("//[^/?#]*@", "//", url))):
        raise _bad("BNW_OUTBOUND_PROXY", "an address such as http://user:password@proxy.example.com:3128")
    return url


def file_storage() -> str:
    """A folder, or as JSON an entry of Django's STORAGES."""
    setting = os.environ.get("BNW_FILE_STORAGE", "").strip()
    if not setting.startswith("{"):
        return setting and str(Path(setting).expanduser().absolute())
    with suppress(ValueError, KeyError, ImportError, AttributeError):
        if importlib.util.find_spec(json.loads(setting)["BACKEND"].rpartition(".")[0]):
            return setting
    raise _bad(
        "BNW_FILE_STORAGE", 'a folder, or {"BACKEND": …, "OPTIONS": …} for an installed Django storage'
    )


def whole_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise _bad(name, "a whole number from 1 to 10,000")
    return int(text)


def log_level() -> str:
    level = os.environ.get("BNW_LOG_LEVEL", "").strip().upper() or "INFO"
    if level not in ("INFO", "WARNING", "ERROR"):
        raise _bad("BNW_LOG_LEVEL", "info, warning or error")
    return level


def database(home: Path, url: str) -> dict[str, Any]:
    kept_open = {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if not url:
        # FULL, because under NORMAL a power cut can undo a claim whose request has already left.
        # A call's row is a little over half of the default page, and would leave the rest of it empty.
        pragmas = "page_size=1024 journal_mode=WAL synchronous=FULL secure_delete=ON wal_autocheckpoint=2000"
        pragmas += f" journal_size_limit={16 << 20}"
        command = "; ".join(f"PRAGMA {each}" for each in pragmas.split())
        options = {"init_command": command, "transaction_mode": "IMMEDIATE", "timeout": 10}
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": home / "bnw.sqlite3",
            "OPTIONS": options,
            **kept_open,
        }
    try:
        if not url.startswith(("postgres://", "postgresql://")):
            raise ValueError(url)
        config: dict[str, Any] = dict(dj_database_url.parse(url))
    except ValueError:
        raise _bad("BNW_DATABASE_URL", "an address such as postgresql://user:password@host/bnw") from None
    if importlib.util.find_spec("psycopg") is None:
        raise Invalid(
            "BNW_DATABASE_URL needs psycopg: install BNW with the extra `postgres`.", code="bad_setting"
        )
    # Nothing is set for the session, and no cursor outlives a transaction, so that a pool can stand between.
    options = {"connect_timeout": 5, **config.get("OPTIONS", {})}
    return {**config, "OPTIONS": options, "DISABLE_SERVER_SIDE_CURSORS": True, **kept_open}


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_host = bool(parts.hostname) and parts.port != 0 and parts.username is None
    except ValueError:
        return False
    return (
        parts.scheme in ("http", "https") and has_host and not (parts.path or parts.query or parts.fragment)
    )


def _bad(name: str, expected: str) -> Invalid:
    # The value is not repeated: it may hold a password.
    return Invalid(f"{name} must be {expected}.", code="bad_setting")
