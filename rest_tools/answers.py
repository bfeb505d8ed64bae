"""The output contract: an API's answer as `{"status", "headers", "body"}`."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import Any

from autopilot.errors import BadAnswer, Invalid
from autopilot.net import Response, redact
from autopilot.schemas import read_json

MAX_ANSWER_BYTES = 1 << 20
PASSED_HEADERS = ("content-type", "location", "retry-after", "etag")

_BINARY_FAMILIES = ("image/", "audio/", "video/", "font/")
_BINARY_TYPES = frozenset(f"application/{name}" for name in ("octet-stream", "pdf", "zip", "gzip"))


def output_of(answer: Response, pass_headers: Iterable[str], secrets: Collection[str]) -> dict[str, Any]:
    """Raises BadAnswer for a 401 or for binary content."""
    if answer.status == 401:
        raise BadAnswer(
            "The API answered 401: it does not accept the provider's credentials.", code="credentials_refused"
        )
    passed = {
        name: answer.headers[name] for name in (*PASSED_HEADERS, *pass_headers) if name in answer.headers
    }
    return {
        "status": answer.status,
        "headers": dict(zip(passed, redact(list(passed.values()), secrets), strict=True)),
        "body": redact(_body(answer), secrets),
    }


def _body(answer: Response) -> object:
    media_type, charset = _content_type(answer.headers.get("content-type", ""))
    is_json = media_type.endswith(("/json", "+json"))
    text = _text(answer.body, media_type, charset, lenient=is_json or media_type.startswith("text/"))
    if text is None:
        raise BadAnswer(f"The API answered {answer.status} with binary content, which is not passed on.")
    if is_json:
        with suppress(Invalid):  # Such as a gateway's error page under the API's content type.
            return read_json(text, what="The answer")
    return text


def _text(body: bytes, media_type: str, charset: str, *, lenient: bool) -> str | None:
    if body and _is_binary(media_type):
        return None
    try:
        text = body.decode(charset, "replace" if lenient else "strict")
    except ValueError:
        return None
    return None if "\0" in text else text.removeprefix("\ufeff")


def _is_binary(media_type: str) -> bool:
    return media_type in _BINARY_TYPES or (
        media_type.startswith(_BINARY_FAMILIES) and "+xml" not in media_type
    )


@lru_cache(maxsize=256)
def _content_type(header: str) -> tuple[str, str]:
    parsed = Message()
    parsed["content-type"] = header
    charset = parsed.get_content_charset("utf-8")
    try:
        "".encode(charset)
    except (LookupError, ValueError):
        charset = "utf-8"
    return header.partition(";")[0].strip().lower(), charset
