"""An operation's path template, and the URL that it gives on a server."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, unquote_plus, urlsplit

from autopilot.errors import InputRefused
from rest_tools.wire.errors import NotShareable, Unsendable
from rest_tools.wire.media import text_in
from rest_tools.wire.styles import Pair, escape_all, escape_keeping, expand
from rwx.openapi import Parameter

MAX_URL_LENGTH = 65_000
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_QUERY_EXPRESSION = re.compile(r"\{[?&][^{}]*\}")
_PATH_CHARACTERS = "/:@!$&'()*+,;="


class PathTemplate:
    """Beyond OpenAPI, real documents put a query in a path, or a fragment to tell two operations apart."""

    def __init__(self, written: str) -> None:
        address, _, fragment = written.partition("#")
        if "/" in fragment:
            raise NotShareable("its path goes on after a #, and that part would never be sent")
        path, _, query = _QUERY_EXPRESSION.sub("", address.strip()).partition("?")
        if path and not path.startswith("/"):
            path = f"/{path}"
        if re.search(r"[{}]", _PLACEHOLDER.sub("", f"{path}?{query}")):
            raise NotShareable("its path has a brace without a partner")
        if _has_dot_segment(path):
            raise NotShareable("its path has a . or .. segment, which would lead elsewhere")
        self._path = _PLACEHOLDER.split(path)
        self._query = {pair: _PLACEHOLDER.split(pair) for pair in query.split("&") if pair}
        self.placeholders = tuple(dict.fromkeys(_PLACEHOLDER.findall(f"{path}?{query}")))
        self.query_names = tuple(unquote_plus(pair.partition("=")[0]) for pair in self._query)

    def leave_to_parameters(self, names: set[str]) -> "PathTemplate":
        """Takes `q={q}` and a bare `q` out of the template where q is a query parameter in its own right."""
        kept = [
            pair
            for pair, name in zip(self._query, self.query_names, strict=True)
            if name not in names or ("=" in pair and not _PLACEHOLDER.fullmatch(pair.partition("=")[2]))
        ]
        if len(kept) == len(self._query):
            return self
        path = "".join(f"{{{piece}}}" if index % 2 else piece for index, piece in enumerate(self._path))
        return PathTemplate(f"{path}?{'&'.join(kept)}")

    def url(self, server: str, values: Mapping[str, str], pairs: list[Pair]) -> str:
        """`values` are escaped already, by placeholder."""
        base = urlsplit(server)
        path = _filled(self._path, values, _PATH_CHARACTERS)
        in_query = {name: text.replace(";", "%3B") for name, text in values.items()}
        query = [
            base.query,
            *(_filled(pair, in_query, f"{_PATH_CHARACTERS}?") for pair in self._query.values()),
        ]
        query_text = "&".join(filter(None, [*query, urlencoded(pairs)]))
        # Values that are harmless alone can still form a dot segment with the text round them.
        if _has_dot_segment(path):
            raise InputRefused(
                f"The input's {' and '.join(self.placeholders)} would form a . or .. segment, "
                "which leads off the operation's path."
            )
        base_path = escape_keeping(base.path, _PATH_CHARACTERS)
        url = f"{base.scheme}://{base.netloc}{base_path.rstrip('/') + path if path else base_path}"
        url += f"?{query_text}" if query_text else ""
        if len(url) > MAX_URL_LENGTH:
            raise InputRefused(f"The input makes a URL of more than {MAX_URL_LENGTH:,} characters.")
        return url


def path_value(parameter: Parameter, value: Any) -> str:
    """Escaped so that it stays within one segment."""
    if parameter.content is None:
        text = expand(parameter.name, value, parameter.style, parameter.explode, escape_all)
    else:
        text = escape_all(text_in(parameter.content.media_type, value))
    if not text:
        raise Unsendable("is part of the path, and cannot be empty")
    if text in (".", ".."):
        raise Unsendable('is part of the path, and cannot be "." or ".."')
    return text


def urlencoded(pairs: list[Pair]) -> str:
    return "&".join(f"{_escape_name(name)}={text}" if name else text for name, text in pairs)


def _escape_name(name: str) -> str:
    # Some OData servers look for $filter before they decode.
    return escape_all(name).replace("%24", "$")


def _filled(pieces: list[str], values: Mapping[str, str], kept: str) -> str:
    return "".join(
        values[piece] if index % 2 else escape_keeping(piece, kept) for index, piece in enumerate(pieces)
    )


def _has_dot_segment(path: str) -> bool:
    # Java's servers drop ;parameters from a segment before they resolve dots.
    return any(unquote(segment.partition(";")[0]) in (".", "..") for segment in path.split("/"))
