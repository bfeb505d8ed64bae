"""The path of a call: its request key, and the ways in which servers may read it."""

import re
import string
from urllib.parse import unquote

from ada_url import URL

from rwx.errors import RwxError
from rwx.urls import http_url

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_ID = re.compile(
    r"""[0-9]+
    | [0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}
    | [0-9A-Fa-f]{16,}
    | [a-z]{2,5}_(?![a-z]*$|[A-Z]*$)[0-9A-Za-z]{10,}""",
    re.VERBOSE,
)

Segments = list[str]


def call_url(text: str) -> URL:
    url = http_url(text)
    if url is None:
        raise RwxError("The URL of a call must be an absolute http or https one.")
    return url


def request_key(method: str, url: str) -> str:
    """`<host>.<METHOD> <path>`, with each segment that looks like an id as `{id}`. The format is stable."""
    parsed = call_url(url)
    return f"{parsed.host}.{method.upper()} {key_path(split(parsed.pathname))}"


def key_path(segments: Segments) -> str:
    plain = [_ESCAPE.sub(_normal_escape, segment) if "%" in segment else segment for segment in segments]
    return "/" + "/".join(["{id}" if _ID.fullmatch(segment) else segment for segment in plain])


def _normal_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()


def split(path: str) -> Segments:
    return [segment for segment in path.split("/") if segment]


def decoded(segments: Segments) -> Segments:
    return [unquote(segment) for segment in segments]


def lax_readings(path: str) -> list[Segments]:
    """What the path is to a server that drops `;parameters`, or that decodes it before splitting it."""
    bare = _without_parameters(path)
    readings = (
        decoded(split(bare)),
        split(unquote(path)),
        split(unquote(bare)),
        split(_without_parameters(unquote(path))),
    )
    return [list(reading) for reading in dict.fromkeys(map(_without_dots, readings))]


def _without_parameters(path: str) -> str:
    return "/".join(segment.partition(";")[0] for segment in path.split("/"))


def _without_dots(segments: Segments) -> tuple[str, ...]:
    kept: Segments = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return tuple(kept)
