"""Operations under their gate keys."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from rwx.errors import RwxError
from rwx.jev import JevAnswer
from rwx.labelling import Labelling
from rwx.openapi import Document, Operation
from rwx.servers import servers_of
from rwx.sources import Spec
from rwx.urls import http_url
from rwx.verdict import READ_METHODS, WRITE_METHODS, Verdict

# The formats have no place for the other methods that OpenAPI 3.2 lets a document add.
_METHODS = READ_METHODS | WRITE_METHODS | {"DELETE", "TRACE"}


@dataclass(frozen=True)
class Row:
    key: str
    operation: Operation
    verdict: Verdict
    jev: JevAnswer | None

    def as_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {
            "key": self.key,
            "method": self.operation.method,
            "path": self.operation.path,
            "letter": self.verdict.letter,
            "marker": self.verdict.marker,
            "evidence": self.verdict.evidence,
            "destructive": self.verdict.destructive,
        }
        if self.jev:
            row["jev"] = {"p": self.jev.first, "model": self.jev.model}
            if self.jev.second is not None:
                row["jev"]["pChanges"] = self.jev.second
        return row

    def in_brief(self) -> dict[str, str]:
        return {"method": self.operation.method, "path": self.operation.path, "letter": self.verdict.letter}


def mapped_operations(document: Document) -> list[Operation]:
    return [op for op in document.operations if op.method in _METHODS and _is_written_as_object(op)]


def _is_written_as_object(operation: Operation) -> bool:
    return bool(operation.source) or operation.problem is None


def rows_of(operations: list[Operation], labelling: Labelling, vendor: str) -> list[Row]:
    return [
        Row(f"{vendor}.{_name(op)}", op, labelling.verdicts[op.key], labelling.jev.moves.get(op.key))
        for op in operations
    ]


def _name(operation: Operation) -> str:
    segments = [segment for segment in operation.path.split("/") if segment.strip()]
    last = segments[-1].replace("{", "").replace("}", "").strip() if segments else ""
    return operation.operation_id or last or operation.method.lower()


def gate_of(rows: list[Row]) -> tuple[dict[str, Row], list[dict[str, Any]]]:
    """The row that holds each key, which only a tighter one takes over, and every such clash."""
    holders: dict[str, Row] = {}
    collisions = []
    for row in rows:
        holder = holders.setdefault(row.key, row)
        if holder is not row:
            if row.verdict.letter > holder.verdict.letter:
                holders[row.key] = row
            collisions.append(
                {
                    "key": row.key,
                    "existing": holder.in_brief(),
                    "incoming": row.in_brief(),
                    "keptLetter": holders[row.key].verdict.letter,
                }
            )
    return holders, collisions


def vendor_of(spec: Spec, chosen: str | None = None) -> str:
    """The name that starts the gate keys and the file names."""
    if chosen is not None:
        return _checked(chosen)
    for text in [spec.address] if spec.address else servers_of(spec.document.raw, None):
        if url := http_url(text):
            return _checked(url.hostname)
    raise RwxError("The document names no server to take the vendor from. Pass --vendor NAME.")


def _checked(vendor: str) -> str:
    unfit = any(c in "/\\" or unicodedata.category(c) in ("Cc", "Cf", "Cs") for c in vendor)
    if unfit or vendor != vendor.strip() or not vendor.strip("."):
        raise RwxError(
            f"The vendor {vendor!r} cannot start a file name. Pass a --vendor with more than dots, and "
            "without slashes, control characters or spaces around it."
        )
    return vendor
