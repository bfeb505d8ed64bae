"""Media types, and values written in them."""

import base64
import re
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

from autopilot import schemas
from rest_tools.wire.errors import Unsendable

JSON = "application/json"
URLENCODED = "application/x-www-form-urlencoded"
OCTETS = "application/octet-stream"
_TOKEN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_MEDIA_TYPE = re.compile(rf"{_TOKEN}/{_TOKEN}(?: *;[ -~]*)?")
_CHARSET = re.compile(r'; *charset="?([\w.:-]+)', re.IGNORECASE)
_FILE_KEYS = frozenset({"filename", "content_type", "base64"})


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def is_token(text: str) -> bool:
    return re.fullmatch(_TOKEN, text) is not None


def is_media_type(text: str) -> bool:
    return _MEDIA_TYPE.fullmatch(text) is not None and not text.endswith(" ")


def is_json(media_type: str) -> bool:
    subtype = essence(media_type).partition("/")[2]
    return subtype in ("json", "x-json") or subtype.endswith("+json") or subtype.startswith("x-amz-json")


def covers(media_range: str, media_type: str) -> bool:
    allowed = essence(media_range)
    return allowed in ("*/*", essence(media_type), essence(media_type).partition("/")[0] + "/*")


def json_text(value: Any, *, ascii_only: bool = False) -> str:
    return schemas.json_text(value, ensure_ascii=ascii_only, separators=(",", ":"))


def plain_text(value: Any) -> str:
    """A value as a parameter or a field carries it. What has parts is written as JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        # JSON Schema takes 5.0 for an integer, and servers take neither that nor 1e+21.
        written = repr(float(value)) if "e" in repr(value).lower() else repr(value)
        return format(Decimal(written).normalize(Context(prec=len(written))), "f")
    return json_text(value)


def text_in(media_type: str, value: Any) -> str:
    return json_text(value) if is_json(media_type) else plain_text(value)


def encoded(text: str, media_type: str) -> bytes:
    charset = match[1] if (match := _CHARSET.search(media_type)) else "utf-8"
    try:
        return text.encode(charset)
    except (UnicodeError, LookupError):
        raise Unsendable(f"cannot be written in {charset}, which the API asks for") from None


@dataclass(frozen=True, slots=True)
class File:
    data: bytes
    filename: str | None
    content_type: str | None


def is_file(value: Any) -> bool:
    return isinstance(value, dict) and "base64" in value and value.keys() <= _FILE_KEYS


def read_file(value: dict[str, Any]) -> File:
    if not all(isinstance(member, str) for member in value.values()):
        raise Unsendable("is a file, whose filename, content_type and base64 must be strings")
    content_type = value.get("content_type")
    if content_type is not None and (not is_media_type(content_type) or "*" in essence(content_type)):
        raise Unsendable("has a content_type that is no media type")
    # As tools write it: in lines, without padding, or in the alphabet for URLs.
    digits = "".join(value["base64"].split()).rstrip("=")
    try:
        data = base64.b64decode(digits + "=" * (-len(digits) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Unsendable("has a base64 that is not valid Base64") from None
    return File(data, value.get("filename"), content_type)
