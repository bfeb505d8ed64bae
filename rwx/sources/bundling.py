"""Makes one document of one that is kept in several files.

Paths, operations, components and texts are written in their place, where overlays expect them. The rest is
kept once, under `x-files`, by folder and file. No name there depends on the order of the document, so a new
version changes only the operations that it touches.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from rwx.openapi.errors import BrokenReference
from rwx.openapi.references import MAX_CHAIN, References
from rwx.openapi.writing import Copier
from rwx.sources.files import File, Files

_COMPONENT_DEPTHS = {"components": 3, "definitions": 2, "parameters": 2, "responses": 2}
_OPERATION_DEPTH = 3
# OpenAPI allows no `$ref` in place of these maps, but bundlers do.
_MAPS = ("properties", "responses", "content", "headers")
# A file or two for each operation, of no use to a call.
_SAMPLES = ("x-codeSamples", "x-code-samples", "x-ms-examples")

_Keys = tuple[str, ...]


def _target(address: str, inner: str) -> _Keys:
    """A file's address, the `$id` or anchor within it, and the keys from there."""
    schema_id, _, fragment = inner.partition("#")
    anchor, *keys = unquote(fragment).split("/")
    named = f"#{schema_id}{anchor}".removesuffix("#")
    return (address, named, *(key.replace("~1", "/").replace("~0", "~") for key in keys))


def _pointer(place: _Keys) -> str:
    return "#/" + quote("/".join(key.replace("~", "~0").replace("/", "~1") for key in place), safe="/$:{}")


@dataclass(frozen=True)
class _Use:
    """One `$ref` to follow. Its object is `holder[key]`."""

    holder: Any
    key: Any
    place: _Keys  # of `holder[key]` in the bundle
    address: str
    inner: str  # the reference, as the file at that address would write it
    within: tuple[_Keys, ...]  # the targets that were written in place on the way here

    @property
    def target(self) -> _Keys:
        return _target(self.address, self.inner)

    @property
    def in_outline(self) -> bool:
        return len(self.place) <= _COMPONENT_DEPTHS.get(self.place[0], _OPERATION_DEPTH)

    def belongs_in_place(self, value: Any) -> bool:
        if self.target in self.within or len(self.within) > MAX_CHAIN:
            return False
        if not isinstance(value, dict):
            return True
        if self.in_outline:  # What stands beside a schema's `$ref` is not merged with it.
            return self.place[0] not in _COMPONENT_DEPTHS or len(self.holder[self.key]) == 1
        return self.place[-1] in _MAPS and self.place[-2] != "properties"


def bundle(raw: dict[str, Any], files: Files) -> dict[str, Any] | None:
    """The whole document, or None if no other file gave it anything. `raw` is the file at `files.start`."""
    return _Bundler(raw, files).run()


class _Bundler:
    def __init__(self, raw: dict[str, Any], files: Files) -> None:
        self._root: dict[str, Any] = raw
        self._files = files
        self._copy = Copier(" with all its files").copy
        self._places: dict[_Keys, _Keys] = {}
        self._tags: list[tuple[Any, Any, _Keys]] = []  # each discriminator's mapping, a tag and its target
        self._has_grown = False
        self._section = "x-files"
        while self._section in raw:
            self._section += "-2"
        files.read[files.start] = File(files.start, References(raw))

    def run(self) -> dict[str, Any] | None:
        start = self._files.start
        self._files.load(use.address for use in self._uses([self._root], 0, (), start))
        if len(self._files.read) == 1:
            return None
        self._root, self._tags = dict(self._copy(self._root, 0)), []
        pending = list(self._uses([self._root], 0, (), start))
        while pending:
            # The outline comes first, as it gives files the places that other references must use.
            outline = [use for use in pending if use.in_outline]
            rest = [use for use in pending if not use.in_outline]
            now, pending = (outline, rest) if outline else (rest, [])
            self._files.load(use.address for use in now)
            for use in now:
                pending += self._follow(use)
        for mapping, tag, target in self._tags:
            if place := self._place_of(target):
                mapping[tag] = _pointer(place)
        return self._root if self._has_grown else None

    def _uses(
        self,
        holder: Any,
        key: Any,
        place: _Keys,
        file: str,
        within: tuple[_Keys, ...] = (),
        kept: Collection[str] = (),
    ) -> Iterator[_Use]:
        """The references in `holder[key]`, which was read from `file`, but for the fields `kept`."""
        node = holder[key]
        if not isinstance(node, dict | list):
            return
        for name, value in node.items() if isinstance(node, dict) else enumerate(node):
            if name in kept or name in _SAMPLES:
                continue
            if isinstance(value, dict | list):
                yield from self._uses(node, name, (*place, str(name)), file, within)
            elif place[-2:] == ("discriminator", "mapping") and isinstance(value, str):
                self._tags.append((node, name, _target(*self._locate(value, file))))
            elif name == "$ref" and isinstance(value, str) and place:
                address, inner = self._locate(value.strip(), file)
                if file != self._files.start or address != file or inner != value.strip():
                    yield _Use(holder, key, place, address, inner, within)

    def _locate(self, reference: str, file: str) -> tuple[str, str]:
        written, _, fragment = reference.partition("#")
        with suppress(BrokenReference):  # A name that a schema gives itself with `$id` is no file to fetch.
            self._files.read[file].references.lookup(written)
            return file, reference
        return self._files.address(written, self._files.read[file].base), f"#{fragment}"

    def _follow(self, use: _Use) -> Iterator[_Use]:
        node = use.holder[use.key]
        if use.address == self._files.start:
            node["$ref"] = use.inner
            return
        try:
            value = self._files.read[use.address].references.lookup(use.inner)
        except (KeyError, BrokenReference):
            if not node["$ref"].startswith("#"):  # Else it may mean the main file, as many tools take it.
                node["$ref"] = self._files.name(use.address) + use.inner.removesuffix("#")
                if use.address in self._files.read:
                    self._files.unread[use.address + use.inner] = "The file has nothing there."
            return
        self._has_grown = True
        if use.belongs_in_place(value):
            yield from self._write_in_place(use, value)
            return
        if not self._place_of(use.target):
            yield from self._add(use, value)
        node["$ref"] = _pointer(self._place_of(use.target))

    def _write_in_place(self, use: _Use, value: Any) -> Iterator[_Use]:
        node, copy = use.holder[use.key], self._copy(value, len(use.place))
        del node["$ref"]
        beside = set(node)
        if isinstance(copy, dict):
            node |= copy | node
            if use.in_outline and use.place[0] in _COMPONENT_DEPTHS:
                self._places.setdefault(use.target, use.place)
        else:
            use.holder[use.key] = copy
        return self._uses(use.holder, use.key, use.place, use.address, (*use.within, use.target), beside)

    def _add(self, use: _Use, value: Any) -> Iterator[_Use]:
        address, named, *keys = use.target
        folder, _, file = self._files.name(address).rpartition("/")
        place = self._places[use.target] = (self._section, folder or ".", file + named, *keys)
        holder = self._root
        for key in place[:-1]:
            holder = holder.setdefault(key, {})
        holder[place[-1]] = self._copy(value, len(place))
        return self._uses(holder, place[-1], place, address)

    def _place_of(self, target: _Keys) -> _Keys:
        for length in range(len(target), 1, -1):
            if place := self._places.get(target[:length]):
                return (*place, *target[length:])
        return ()
