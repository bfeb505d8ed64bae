"""An operation's path template, and the URL that it gives on a server."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import unquote, unquote_plus, urlsplit

from autopilot.errors import InputRefused
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.styles import Pair, escape_all, escape_keeping

MAX_URL_LENGTH = 65_000
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
_QUERY_EXPRESSION = re.compile(r"\{[?&][^{}]*\}")
_PATH_CHARACTERS = "/:@!$&'()*+,;="
_escape_fixed = lru_cache(maxsize=4096)(escape_keeping)  # Only for a document's text, never for an input.


class PathTemplate:
    """Beyond OpenAPI, real documents put a query in a path, or a fragment to tell two operations apart."""

    def __init__(self, written: str) -> None:
        address, _, fragment = written.partition("#")
        if "/" in fragment:
            raise NotShareable("its path goes on after a #, and that part would never be sent")
        path, query = path_of(written), _QUERY_EXPRESSION.sub("", address.strip()).partition("?")[2]
        if re.search(r"[{}]", PLACEHOLDER.sub("", f"{path}?{query}")):
            raise NotShareable("its path has a brace without a partner")
        if has_dot_segment(unquote(path)):
            raise NotShareable("its path has a . or .. segment, which would lead elsewhere")
        self._path = PLACEHOLDER.split(path)
        self._query = {pair: PLACEHOLDER.split(pair) for pair in query.split("&") if pair}
        self.placeholders = tuple(dict.fromkeys(PLACEHOLDER.findall(f"{path}?{query}")))
        self.query_names = tuple(unquote_plus(pair.partition("=")[0]) for pair in self._query)

    def leave_to_parameters(self, names: set[str]) -> "PathTemplate":
        """Takes `q={q}` and a bare `q` out of the template where q is a query parameter in its own right."""
        kept = [
            pair
            for pair, name in zip(self._query, self.query_names, strict=True)
            if name not in names or ("=" in pair and not PLACEHOLDER.fullmatch(pair.partition("=")[2]))
        ]
        if len(kept) == len(self._query):
            return self
        path = "".join(f"{{{piece}}}" if index % 2 else piece for index, piece in enumerate(self._path))
        return PathTemplate(f"{path}?{'&'.join(kept)}")

    def path(self, values: Mapping[str, str]) -> str:
        return _filled(self._path, values, _PATH_CHARACTERS)

    def url(self, server: str, values: Mapping[str, str], pairs: list[Pair]) -> str:
        """`values` are escaped already, by placeholder."""
        base = urlsplit(server)
        path = self.path(values)
        in_query = {name: escape_keeping(text, ",=") for name, text in values.items()}
        query = [
            base.query,
            *(_filled(pair, in_query, f"{_PATH_CHARACTERS}?") for pair in self._query.values()),
        ]
        query_text = "&".join(filter(None, [*query, urlencoded(pairs)]))
        base_path = _escape_fixed(base.path, _PATH_CHARACTERS)
        url = f"{base.scheme}://{base.netloc}{base_path.rstrip('/') + path if path else base_path}"
        url += f"?{query_text}" if query_text else ""
        if len(url) > MAX_URL_LENGTH:
            raise InputRefused(f"The input makes a URL of more than {MAX_URL_LENGTH:,} characters.")
        return url


def path_of(written: str) -> str:
    """A template without its query and fragment."""
    path = _QUERY_EXPRESSION.sub("", written.partition("#")[0].strip()).partition("?")[0]
    return path if not path or path.startswith("/") else f"/{path}"


def urlencoded(pairs: list[Pair]) -> str:
    return "&".join(f"{_escape_name(name)}={text}" if name else text for name, text in pairs)


def _escape_name(name: str) -> str:
    # Some OData servers look for $filter before they decode.
    return escape_all(name).replace("%24", "$")


def _filled(pieces: list[str], values: Mapping[str, str], kept: str) -> str:
    return "".join(
        values[piece] if index % 2 else _escape_fixed(piece, kept) for index, piece in enumerate(pieces)
    )


def has_dot_segment(path: str) -> bool:
    # Java's servers drop ;parameters from a segment before they resolve dots, and others white space.
    return "." in path and any(
        "".join(segment.partition(";")[0].split()) in (".", "..") for segment in re.split(r"[/\\]", path)
    )
