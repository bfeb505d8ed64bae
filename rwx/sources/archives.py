"""A document's files in a ZIP. Nothing is unpacked to disk."""

import io
import posixpath
import zipfile
import zlib
from itertools import groupby

from rwx.errors import LoadError
from rwx.openapi.errors import DocumentError, NotOpenApi
from rwx.openapi.limits import MAX_DOCUMENT_BYTES, too_large
from rwx.openapi.parsing import parse

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_SUFFIXES = (".json", ".yaml", ".yml")


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


class Archive:
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_DOCUMENT_BYTES:
            raise too_large()
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _DAMAGE as error:
            raise DocumentError(f"The ZIP is damaged: {error}.") from None
        self._members = {_path(each.filename): each for each in self._zip.infolist() if not each.is_dir()}

    def read(self, path: str) -> bytes:
        member = self._members.get(path)
        if member is None:
            raise LoadError("The ZIP has no such file.")
        if member.flag_bits & 1:
            raise LoadError("The ZIP is locked with a password.")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise LoadError(
                "The ZIP must be packed the usual way, by deflate."
            )  # Only that unpacks to a limit.
        if member.file_size > MAX_DOCUMENT_BYTES:
            raise too_large(" once unpacked")
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except _DAMAGE as error:
            raise DocumentError(f"The ZIP is damaged: {error}.") from None

    def main_file(self, named: str = "") -> str:
        """The file that is `named`, or else the one document with paths that is nearest the top."""
        if named:
            found = [path for path in self._members if path.endswith(_path(named))]
            found = [_path(named)] if _path(named) in found else found
            problem = f"The ZIP has no file {named}."
        else:
            found, problem = self._documents()
        if len(found) > 1:
            names = ", ".join(path[1:] for path in found[:10])
            raise LoadError(
                f"The ZIP holds several documents: {names}. Choose with --main-file.", code="ambiguous"
            )
        if not found:
            raise LoadError(problem, code="not_found")
        return found[0]

    def _documents(self) -> tuple[list[str], str]:
        paths = [each for each in self._members if each.lower().endswith(_SUFFIXES) and "/." not in each]
        found, unpacked, problem = [], 0, ""
        for _, level in groupby(
            sorted(paths, key=lambda path: (path.count("/"), path)), lambda path: path.count("/")
        ):
            for path in level:
                data = self.read(path)
                if (unpacked := unpacked + len(data)) > MAX_DOCUMENT_BYTES:
                    raise too_large(" once unpacked")
                try:
                    raw = parse(data)
                except DocumentError as error:
                    if not isinstance(error, NotOpenApi):
                        problem = problem or f" {path[1:]}: {error.message}"
                    continue
                if raw.get("paths") and ("openapi" in raw or "swagger" in raw):
                    found.append(path)
            if found:
                break
        return found, f"The ZIP holds no OpenAPI document in a .json or .yaml file.{problem}"


def _path(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/").lstrip("/"))
