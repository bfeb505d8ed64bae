"""YAML 1.2 values, built from the events of PyYAML's parser.

PyYAML's own loaders follow YAML 1.1, where `on`, `no` and dates change type, and they bound neither
nesting nor alias expansion. Keys are always text here, as in JSON, so `200:` reads as `"200"`.
"""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from rwx.openapi.errors import DocumentError
from rwx.openapi.fields import spelled
from rwx.openapi.limits import (
    MAX_ALIASED_VALUES,
    MAX_DOCUMENT_BYTES,
    MAX_NESTING,
    MAX_VALUES,
    too_deep,
    too_many_values,
)

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")),
    **{sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]{1,1000})|(?P<based>0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000})"
    r"|[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]+)?"
)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}
_MERGE_KEY = "<<"
_NO_BREAK_SPACE = "\xa0"  # as in text copied from a web page
_IDLE_TABS = re.compile(r"^(?:[ \t]*+(?=#|$)| *+-[ \t]++)", re.MULTILINE)


@dataclass(slots=True)
class _Node:
    """A value with what it would cost if its aliases were written out."""

    value: Any
    values: int = 1
    characters: int = 0
    height: int = 0
    text: str | None = None  # of a scalar, for use as a key
    anchor: str | None = None
    key: str | None = None  # of an open mapping: the key that waits for its value
    inherited: dict[str, Any] | None = None  # of an open mapping: what `<<: *anchor` merges in


def read_yaml(text: str) -> Any:
    try:
        try:
            return _build(text)
        except yaml.scanner.ScannerError:
            # Only now, as it also changes tabs inside blocks of text.
            if (spaced := _without_idle_tabs(text)) == text:
                raise
            return _build(spaced)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # Its scanner runs ahead of the events.
            raise too_deep(_at(error.problem_mark)) from None
        raise _invalid(error.problem_mark, _explain(error, text)) from None
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore")
        mark = yaml.Mark("", 0, before.count("\n"), len(before) - before.rfind("\n") - 1, None, 0)
        raise _invalid(mark, error.reason) from None


def _build(text: str) -> Any:
    builder = _Builder()
    for event in yaml.parse(text, Loader=yaml.CBaseLoader):
        builder.take(event)
    return builder.root


def _without_idle_tabs(text: str) -> str:
    """YAML allows a tab on a blank line, before a comment and after a dash, but libyaml does not."""
    return _IDLE_TABS.sub(lambda match: match[0].replace("\t", " "), text) if "\t" in text else text


class _Builder:
    def __init__(self) -> None:
        self.root: Any = None
        self._open: list[_Node] = []
        self._anchors: dict[str, _Node] = {}
        self._values = 0
        self._aliased_values = 0
        self._aliased_characters = 0

    def take(self, event: Any) -> None:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            self._add(_Node(_scalar(event), 1, len(event.value), 0, event.value, event.anchor), event)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(self._open) >= MAX_NESTING:
                raise too_deep(_at(event.start_mark))
            self._anchors.pop(event.anchor, None)
            self._open.append(
                _Node({} if kind is yaml.MappingStartEvent else [], 1, 0, 1, None, event.anchor)
            )
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = self._open.pop()
            if node.inherited:
                node.value = node.inherited | node.value
            self._add(node, event)
        elif kind is yaml.AliasEvent:
            self._add(self._aliased(event), event)

    def _aliased(self, event: Any) -> _Node:
        node = self._anchors.get(event.anchor)
        if node is None:
            raise _invalid(event.start_mark, f"the alias *{event.anchor} has no finished anchor before it")
        self._aliased_values += node.values
        self._aliased_characters += node.characters
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_characters > MAX_DOCUMENT_BYTES:
            raise DocumentError(
                f"The document's YAML aliases expand too far{_at(event.start_mark)}: the limit is "
                f"{MAX_ALIASED_VALUES:,} values or {MAX_DOCUMENT_BYTES // 2**20} MiB.",
                code="too_large",
            )
        if len(self._open) + node.height > MAX_NESTING:
            raise too_deep(_at(event.start_mark))
        return node

    def _add(self, node: _Node, event: Any) -> None:
        if node.anchor is not None:
            self._anchors[node.anchor] = node
        if not self._open:
            self._set_root(node.value, event)
            return
        parent = self._open[-1]
        parent.values += node.values
        parent.characters += node.characters
        if node.height >= parent.height:
            parent.height = node.height + 1
        self._values += type(parent.value) is list or parent.key is not None
        if self._values >= MAX_VALUES:
            raise too_many_values()
        if type(parent.value) is list:
            parent.value.append(node.value)
        elif parent.key is None:
            if node.text is None:
                raise _invalid(event.start_mark, "a key must be text; put quotes round one with { or [")
            if node.text.startswith(_NO_BREAK_SPACE) and not getattr(event, "style", None):
                raise _invalid(event.start_mark, "YAML is indented with spaces, and this is a no-break space")
            parent.key = node.text
        else:
            _set_member(parent, parent.key, node.value, event)
            parent.key = None

    def _set_root(self, value: Any, event: Any) -> None:
        if value is None:
            return
        if self.root is not None:
            raise _invalid(event.start_mark, "the file holds more than one document")
        self.root = value


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.style if event.tag is None else event.tag not in _TYPED_TAGS:
        return text
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    value = int(text) if number["decimal"] else int(text, 0) if number["based"] else float(text)
    return spelled(value, text)


def _set_member(parent: _Node, key: str, value: Any, event: Any) -> None:
    if key == _MERGE_KEY and all(isinstance(source, dict) for source in _listed(value)):
        parent.inherited = parent.inherited or {}
        for source in _listed(value):  # Earlier sources win.
            parent.inherited |= {name: source[name] for name in source if name not in parent.inherited}
        return
    earlier = parent.value.setdefault(key, value)
    if earlier is not value and earlier != value:
        raise _invalid(event.start_mark, f"the key {key[:80]!r} is repeated with another value, ending here")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    mark = error.problem_mark
    if mark is not None and text.startswith("\t", mark.index):
        return "YAML is indented with spaces, and this is a tab"
    if mark is not None and text.startswith("```", mark.index):
        return "take away the ``` lines round it"
    if mark is not None and (index := text.rfind(f":{_NO_BREAK_SPACE}", 0, mark.index)) >= 0:
        line = text.count("\n", 0, index)
        if line >= mark.line - 1:
            return f"the colon in line {line + 1} is followed by a no-break space, not a plain one"
    if error.context and error.context_mark is not None:
        return f"{error.problem} ({error.context} from line {error.context_mark.line + 1})"
    return str(error.problem)


def _at(mark: Any) -> str:
    return "" if mark is None else f" at line {mark.line + 1}, column {mark.column + 1}"


def _invalid(mark: Any, cause: str) -> DocumentError:
    return DocumentError(f"The document is not valid YAML{_at(mark)}: {cause}.")
