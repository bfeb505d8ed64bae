"""A document together with the files that it refers to, from each place that one can come from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rwx.errors import LoadError
from rwx.http import Client, plain_client
from rwx.openapi import Document, parse
from rwx.openapi.writing import serialize
from rwx.sources import Spec, is_url
from rwx.sources.archives import Archive, is_zip
from rwx.sources.bundling import bundle
from rwx.sources.files import Files, ReadPath, files_below, no_files
from rwx.urls import http_url


@dataclass(frozen=True)
class Whole:
    data: bytes = field(repr=False)
    """The bundle; or the bytes as they came, if no other file gave it anything."""

    document: Document
    unread: dict[str, str]
    """The files that could not be read, each with the reason."""


def whole_from_spec(spec: Spec, client: Client, allowed: Sequence[str] = ()) -> Whole:
    """For a fetched document. It may refer to its own origin, and to the `allowed` ones."""
    origins = [spec.address or "", *_origins(allowed)]
    return _whole(spec.data, spec.document.raw, Files(spec.document.url or "", no_files, client, origins))


def whole_from_bytes(
    data: bytes, client: Client, allowed: Sequence[str] = (), *, path: Path | None = None, main_file: str = ""
) -> Whole:
    """For a document or a ZIP. Files are read only with its `path`, and then `allowed` may name folders."""
    start = "/document"
    read: ReadPath = no_files
    if path:
        folders = [Path(each) for each in allowed if each and not is_url(each) and Path(each).is_dir()]
        allowed = [each for each in allowed if Path(each) not in folders]
        start, read = path.resolve().as_posix(), files_below([path.resolve().parent, *folders])
    return whole_from_files(data, start, read, client, allowed, main_file)


def whole_from_files(
    data: bytes,
    start: str,
    read: ReadPath,
    client: Client = plain_client,
    allowed: Sequence[str] = (),
    main_file: str = "",
) -> Whole:
    """`data` is the file at the path `start`. The client is used for the `allowed` origins alone."""
    if is_zip(data):
        archive = Archive(data)
        start, read = archive.main_file(main_file), archive.read
        data = archive.read(start)
    elif main_file:
        raise LoadError("--main-file names a file in a ZIP, and this is no ZIP.", code="usage")
    return _whole(data, parse(data), Files(start, read, client, _origins(allowed)))


def _origins(allowed: Sequence[str]) -> Sequence[str]:
    for each in allowed:
        if http_url(each) is None:
            raise LoadError(
                f"--allow-ref-origin takes an address such as https://example.com or, for a file, a folder. "
                f"{each[:200]} is neither.",
                code="invalid",
            )
    return allowed


def _whole(data: bytes, raw: dict[str, Any], files: Files) -> Whole:
    document = Document(raw)  # What is no OpenAPI document leads to no other file.
    if bundled := bundle(raw, files):
        data, document = serialize(bundled), Document(bundled)
    return Whole(data, document, {files.name(address): why for address, why in files.unread.items()})
