"""Get a document from a file, a URL or the bare address of an API."""

import os
import re
from pathlib import Path

from ada_url import URL

from rwx.errors import LoadError, SignInNeeded
from rwx.http import Client, plain_client
from rwx.openapi import MAX_DOCUMENT_BYTES, DocumentError, read_document
from rwx.sources.discovery import discover
from rwx.sources.fetching import DOCUMENT_SECONDS, Fetcher
from rwx.sources.spec import Spec
from rwx.urls import http_url, shown

__all__ = ["Spec", "find_spec", "is_url", "load_spec"]

_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_DOCUMENT_SUFFIXES = (".json", ".yaml", ".yml", ".gz")


def is_url(source: str) -> bool:
    return _SCHEME.match(source) is not None


def load_spec(source: str | os.PathLike[str], client: Client = plain_client) -> Spec:
    """Reads a file or a URL; an address that is no document starts discovery. Raises DocumentError."""
    if isinstance(source, str) and is_url(source):
        return _from_address(_address(source), client)
    return _from_file(os.fspath(source))


def find_spec(address: str, client: Client = plain_client) -> Spec | None:
    """The document of the API at `address`, or None. It never reads a file."""
    url = _address(address if is_url(address) else f"https://{address}")
    try:
        return _from_address(url, client)
    except DocumentError:
        return None


def _address(text: str) -> URL:
    url = http_url(text)
    if url is None:
        raise LoadError("The address is not a valid http or https URL.", code="invalid")
    if url.username or url.password:
        raise LoadError(
            "The address holds a user name or password. Download the document first.", code="invalid"
        )
    return url


def _from_address(address: URL, client: Client) -> Spec:
    fetcher = Fetcher(client, address)
    # Who names a file means that file: another document in its place would be a surprise.
    names_a_file = address.pathname.lower().endswith(_DOCUMENT_SUFFIXES)
    try:
        document, data = fetcher.document(address, DOCUMENT_SECONDS)
        if document.operations or document.unread_paths or names_a_file:
            return Spec(document, data, shown(address), shown(address))
        cause = DocumentError("Its document has no operations.")
    except DocumentError as error:
        if names_a_file:
            raise
        cause = error
    if spec := discover(fetcher, address):
        return spec
    raise (SignInNeeded if isinstance(cause, SignInNeeded) else LoadError)(
        f"No OpenAPI document was found at {shown(address)}, in an API catalog, a Link header or the usual "
        f"places. The address itself: {cause.message}",
        code="not_found",
    )


def _from_file(name: str) -> Spec:
    try:
        with Path(name).open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
    except FileNotFoundError:
        raise LoadError(
            f"There is no file {name}. An address starts with https://.", code="not_found"
        ) from None
    except OSError as error:
        raise LoadError(f"Cannot read {name}: {error.strerror}.") from None
    return Spec(read_document(data), data, name)
