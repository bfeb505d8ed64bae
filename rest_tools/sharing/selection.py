"""Which operations of a document to share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Self

from autopilot.errors import Invalid, NotFound
from autopilot.options import Option, Settings
from autopilot.text import shorten, suggestion
from rest_tools.documents.listing import Row
from rest_tools.documents.names import OperationNames

SELECTION_OPTIONS = (
    Option("all", "flag", "Every operation that can be shared"),
    Option(
        "shared", "flag", "The operations shared already", "To move them to this version of the document."
    ),
    Option("exclude", "texts", "Leave these out", "", "OPERATION|TAG"),
    Option(
        "name", "text", "The API's name", "It prefixes its tools. By default it comes from the title.", "NAME"
    ),
)


@dataclass(frozen=True)
class Selection:
    operations: Sequence[str] = ()  # Each an operationId or "METHOD /path".
    all: bool = False
    shared: bool = False  # Those that the API shares already.
    tags: Sequence[str] = ()
    letters: Sequence[str] = ()
    exclude: Sequence[str] = ()  # Operations or tags.

    @classmethod
    def of(cls, given: Settings) -> Self:
        return cls(**{each.name: given[each.name] for each in fields(cls) if each.name in given})

    @property
    def in_bulk(self) -> bool:
        return bool(self.all or self.shared or self.tags or self.letters)


def select(rows: Sequence[Row], selection: Selection, shared: Collection[str]) -> list[tuple[Row, bool]]:
    """Each chosen row, and whether it was asked for by name. The bulk options narrow one another."""
    if not (selection.operations or selection.in_bulk):
        raise Invalid(
            'Say what to share: operations by operationId or "METHOD /path", or --all, --tag or --letter.',
            code="nothing_chosen",
        )
    names = OperationNames({row.operation: [row.operation_id] for row in rows})
    by_key = {row.operation: row for row in rows}
    chosen = {key: (by_key[key], True) for key in map(names.find, selection.operations)}
    tags = {tag for row in rows for tag in row.tags}
    for tag in set(selection.tags) - tags:
        raise NotFound(
            f"No operation has the tag {shorten(tag, 80)}.{suggestion(tag, tags)}", code="unknown_tag"
        )
    for row in rows if selection.in_bulk else ():
        if _fits(row, selection, shared):
            chosen.setdefault(row.operation, (row, False))
    for name in selection.exclude:
        for key in _excluded(name, rows, names):
            chosen.pop(key, None)
    if not chosen:
        raise Invalid("No operation fits that choice.", code="nothing_chosen")
    return list(chosen.values())


def _fits(row: Row, selection: Selection, shared: Collection[str]) -> bool:
    return (
        (not selection.shared or row.operation in shared)
        and (not selection.tags or any(tag in selection.tags for tag in row.tags))
        and (not selection.letters or row.label.letter in selection.letters)
    )


def _excluded(name: str, rows: Sequence[Row], names: OperationNames) -> list[str]:
    """A name that matches nothing is an error: ignoring it would share what was meant to stay private."""
    keys = [row.operation for row in rows if name in row.tags or name == row.operation_id]
    return keys or [names.find(name)]
