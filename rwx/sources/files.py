"""The files that a document's `$ref`s may lead to. A file's address is a URL, or a path from a root."""

import posixpath
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ada_url import URL

from rwx.errors import LoadError
from rwx.http import Answer, Client
from rwx.openapi.errors import DocumentError, reason_of
from rwx.openapi.limits import MAX_DOCUMENT_BYTES, MAX_FILES, MAX_VALUES, too_large, too_many_values
from rwx.openapi.parsing import count_values, decode, parse_value
from rwx.openapi.references import References
from rwx.sources.fetching import DOCUMENT_SECONDS, Fetcher
from rwx.urls import http_url

ALL_FILES_SECONDS = 300
_FETCHES_AT_ONCE = 8
_TEXT_SUFFIXES = (".md", ".markdown", ".txt")

ReadPath = Callable[[str], bytes]


@dataclass(frozen=True)
class File:
    base: str  # What its own references are relative to: its address after redirects.
    references: References


def no_files(_path: str) -> bytes:
    raise LoadError(
        "The document came without its folder. Give a ZIP of the folder, or the document's address."
    )


def files_below(folders: Sequence[Path]) -> ReadPath:
    roots = [folder.resolve() for folder in folders]

    def read(address: str) -> bytes:
        try:
            path = Path(address).resolve()
            inside = [path.relative_to(root).parts for root in roots if path.is_relative_to(root)]
            if not inside:
                raise LoadError("It is outside the document's folder. Name its own with --allow-ref-origin.")
            # A document that was saved in a home folder must not reach the keys kept there.
            if all(any(part.startswith(".") for part in parts) for parts in inside):
                raise LoadError("It is hidden, or in a hidden folder.")
            if not path.is_file():
                raise LoadError("There is no such file.")
            with path.open("rb") as file:
                return file.read(MAX_DOCUMENT_BYTES + 1)
        except (OSError, ValueError, RuntimeError) as error:
            raise LoadError(
                f"It cannot be read: {getattr(error, 'strerror', 'its path is not valid')}."
            ) from None

    return read


class Files:
    """Reads each file once. One that cannot be read is noted, and costs only what refers to it."""

    def __init__(self, start: str, read_path: ReadPath, client: Client, origins: Iterable[str]) -> None:
        self.start = start
        self.read: dict[str, File] = {}
        self.unread: dict[str, str] = {}
        self._read_path, self._client = read_path, client
        self._origins = {url.origin for url in map(http_url, (start, *origins)) if url}
        self._sizes: list[int] = []  # Lists, since threads add to them.
        self._values: list[int] = []
        self._deadline = time.monotonic() + ALL_FILES_SECONDS

    def address(self, written: str, base: str) -> str:
        if url := http_url(written, base if http_url(base) else None):
            return url.href
        if http_url(base) or ":" in written or written.startswith("//"):
            return f"unknown:{written}"  # Whatever a server sends, it never names a file of this computer.
        return posixpath.normpath(posixpath.join(base, "..", unquote(written).replace("\\", "/")))

    def name(self, address: str) -> str:
        """As seen from the document, so the same whether that is in a folder, in a ZIP or on a server."""
        url, start = http_url(address), http_url(self.start)
        if url and start and url.origin == start.origin:
            return (
                unquote(posixpath.relpath(url.pathname, posixpath.dirname(start.pathname)))
                + url.search
                + url.hash
            )
        if address.startswith("/"):
            return posixpath.relpath(address, posixpath.dirname(self.start))
        return address.removeprefix("unknown:")

    def load(self, addresses: Iterable[str]) -> None:
        wanted = [
            each for each in dict.fromkeys(addresses) if each not in self.read and each not in self.unread
        ]
        if len(self.read) + len(self.unread) + len(wanted) > MAX_FILES:
            raise DocumentError(
                f"The document has too many files: the limit is {MAX_FILES:,}.", code="too_large"
            )
        with ThreadPoolExecutor(_FETCHES_AT_ONCE if any(map(http_url, wanted)) else 1) as threads:
            for address, outcome in zip(wanted, threads.map(self._file, wanted), strict=True):
                if isinstance(outcome, File):
                    self.read[address] = outcome
                else:
                    self.unread[address] = outcome

    def _file(self, address: str) -> File | str:
        if time.monotonic() > self._deadline:
            raise LoadError(f"Reading the document's files took more than {ALL_FILES_SECONDS} seconds.")
        try:
            base, data = self._bytes(address)
            self._sizes.append(len(data))
            if sum(self._sizes) > MAX_DOCUMENT_BYTES:
                raise too_large(" with all its files")
            value = decode(data) if address.lower().endswith(_TEXT_SUFFIXES) else parse_value(data)
            self._values.append(count_values(value))
            if sum(self._values) > MAX_VALUES:
                raise too_many_values(" with all its files")
        except DocumentError as error:
            if error.code in ("too_large", "too_deep"):
                raise DocumentError(f"{self.name(address)}: {error.message}", code=error.code) from None
            return reason_of(error)
        return File(base, References(value))

    def _bytes(self, address: str) -> tuple[str, bytes]:
        if address.startswith("/"):
            return address, self._read_path(address)
        url = http_url(address)
        if url is None:
            raise LoadError("It is neither a relative path nor an http or https address.")
        final, data = Fetcher(self._within_origins, url).file(url, DOCUMENT_SECONDS)
        return final.href, data

    def _within_origins(self, method: str, url: str, **options: Any) -> Answer:
        if (origin := URL(url).origin) not in self._origins:
            raise LoadError(f"It is on another origin, which needs --allow-ref-origin {origin}.")
        return self._client(method, url, **options)
