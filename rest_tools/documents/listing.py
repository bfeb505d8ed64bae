"""What a document offers. Worked out at import and stored, so that nothing is labelled twice."""

import json
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from django.db.models import Q

from autopilot.access.capabilities import MAX_SUMMARY_LENGTH, Label
from autopilot.errors import NotReady
from autopilot.models import Capability
from autopilot.schemas import AGENT_SCHEMA_BYTES
from autopilot.store import write
from autopilot.text import shorten
from rest_tools.documents.store import load_document
from rest_tools.models import KIND, Correction, StoredDocument
from rest_tools.wire import NotShareable, compile_operation, fingerprint
from rwx import label_document
from rwx.labelling import EDITION
from rwx.openapi import Document, Operation, SecurityScheme, read_document
from rwx.verdict import READ_METHODS

VERSION = 1


def changes_data(operation_key: str, letter: str) -> bool:
    """Whether sharing needs consent to side effects. A letter can add that need, never lift it."""
    return operation_key.partition(" ")[0] not in READ_METHODS or letter != "r"


def storable(value: Any) -> Any:
    """Without NUL characters, which PostgreSQL cannot hold."""
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(storable, value))
    return value.replace("\0", "") if isinstance(value, str) else value


@dataclass(frozen=True)
class Row:
    operation: str
    operation_id: str | None
    summary: str
    tags: list[str]
    fingerprint: str
    agent_sized: bool
    reason: str | None  # Why it cannot be shared.
    label: Label
    caution: str = ""  # A risk that its letter does not show.

    def as_json(self) -> dict[str, Any]:
        return {
            "operation": self.operation,
            "operation_id": self.operation_id,
            "summary": self.summary,
            "tags": self.tags,
            "letter": self.label.letter,
            "marker": self.label.marker,
            "confirmed": self.label.confirmed,
            "letter_reason": self.label.reason,
            "changes_data": changes_data(self.operation, self.label.letter),
            "agent_sized": self.agent_sized,
            "shareable": self.reason is None,
            "reason": self.reason,
        }


@dataclass(frozen=True)
class Listing:
    servers: list[str]
    security_schemes: list[dict[str, Any]]
    unread_paths: dict[str, str]
    rows: list[Row]
    edition: int = EDITION  # Of the rules that last judged it.
    unreviewed: list[str] = field(default_factory=list)  # Ids of tools that were shared with a looser label.

    def dump(self) -> dict[str, Any]:
        return {"version": VERSION, **storable(asdict(self))}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        rows = [Row(**row | {"label": Label(**row["label"])}) for row in stored["rows"]]
        return cls(
            stored["servers"],
            stored["security_schemes"],
            stored["unread_paths"],
            rows,
            stored.get("edition", 1),
            stored.get("unreviewed", []),
        )


def is_tighter(label: Label, than: Label) -> bool:
    """By its letter, or by a doubt that keeps the same letter from running unasked."""
    if label.letter != than.letter:
        return label.letter > than.letter
    return label.marker == "loose" != than.marker and not than.confirmed


def current_listing(stored: StoredDocument) -> Listing:
    """Slow once after an upgrade, when it is judged again. That only tightens, and changes no tool."""
    listing = Listing.load(stored.listing)
    if listing.edition >= EDITION:
        return listing
    try:
        document = load_document(stored.hash)
    except NotReady:  # Its tools say so themselves.
        return listing
    fresh = _labels(document, read_document(bytes(stored.original)) if stored.original else None)
    rows = {
        row.operation: _tightened(row, *fresh.get(row.operation, (row.label, ""))) for row in listing.rows
    }
    tightened = [row.operation for row in listing.rows if rows[row.operation].label != row.label]
    with write():
        stored.refresh_from_db(fields=["listing"])
        if Listing.load(stored.listing).edition < EDITION:  # Unless another process was quicker.
            tools = Capability.objects.shared().filter(
                revision__kind=KIND, revision__config__document=stored.hash, operation__in=tightened
            )
            ids = sorted({*listing.unreviewed, *tools.values_list("id", flat=True)})
            stored.listing = replace(listing, rows=[*rows.values()], edition=EDITION, unreviewed=ids).dump()
            stored.save(update_fields=["listing"])
    return Listing.load(stored.listing)


def _tightened(row: Row, label: Label, caution: str) -> Row:
    return replace(row, label=label if is_tighter(label, row.label) else row.label, caution=caution)


def listing_of(stored: StoredDocument, service: str = "") -> Listing:
    """With the owner's corrections: those for this service, and those for any."""
    listing, corrections = current_listing(stored), defaultdict(list)
    fitting = Correction.objects.filter(Q(service__name=service) | Q(service=None, title=stored.title))
    for each in fitting:
        corrections[each.operation or each.fingerprint].append(each)  # Its document may have been deleted.
    rows = [
        _corrected(row, corrections[row.operation] + corrections[row.fingerprint]) for row in listing.rows
    ]
    return replace(listing, rows=rows)


def _corrected(row: Row, corrections: list[Correction]) -> Row:
    """Once an operation has changed, the owner's letter holds only if it is the tighter."""
    holding = [
        each for each in corrections if each.fingerprint == row.fingerprint or each.letter > row.label.letter
    ]
    if not holding:
        return row
    word = max(
        holding, key=lambda each: (bool(each.service_id), each.fingerprint == row.fingerprint, each.letter)
    )
    return replace(row, label=row.label.corrected(word.letter))


def survey(
    document: Document, located: Document, earlier: Listing | None, original: Document | None
) -> Listing:
    """Labels are taken over from an `earlier` listing of the same bytes, so no upgrade loosens one.

    Nor does an overlay, by giving an operation a milder name than it has in the `original`.
    """
    known = {row.operation: (row.label, row.caution) for row in earlier.rows} if earlier else {}
    unnamable = {each.path: "it holds a NUL character" for each in document.operations if "\0" in each.key}
    operations = [each for each in document.operations if each.path not in unnamable]
    with ThreadPoolExecutor(1) as thread:
        # The model runs outside the interpreter's lock, so both cores work.
        is_known = all(operation.key in known for operation in operations)
        labelling = None if is_known else thread.submit(_labels, document, original)
        rows = [_unlabelled_row(document, operation) for operation in operations]
        labels = labelling.result() | known if labelling else known
    return Listing(
        list(located.servers),
        [_scheme_as_json(scheme) for scheme in located.security_schemes.values()],
        {**document.unread_paths, **unnamable},
        [replace(row, label=labels[row.operation][0], caution=labels[row.operation][1]) for row in rows],
        earlier.edition if earlier else EDITION,
        earlier.unreviewed if earlier else [],
    )


def _labels(document: Document, original: Document | None) -> dict[str, tuple[Label, str]]:
    """Each with its caution."""
    fresh: dict[str, tuple[Label, str]] = {}
    for each in filter(None, (original, document)):
        for key, verdict in label_document(each).items():
            label = Label(
                verdict.letter, verdict.marker, verdict.evidence, verdict.destructive, verdict.reason
            )
            kept, caution = fresh.get(key, (label, ""))
            fresh[key] = (label if is_tighter(label, kept) else kept, caution or verdict.caution)
    return fresh


def _unlabelled_row(document: Document, operation: Operation) -> Row:
    reason, agent_sized = None, False
    try:
        schema = compile_operation(document, operation).input_schema
        agent_sized = len(json.dumps(schema, separators=(",", ":"))) <= AGENT_SCHEMA_BYTES
    except NotShareable as refusal:
        reason = refusal.message
    return Row(
        operation.key,
        operation.operation_id,
        shorten(operation.summary.strip(), MAX_SUMMARY_LENGTH),
        list(operation.tags),
        fingerprint(document, operation),
        agent_sized,
        reason,
        Label(),
    )


def _scheme_as_json(scheme: SecurityScheme) -> dict[str, Any]:
    return {
        "name": scheme.name,
        "type": scheme.type,
        "scheme": scheme.scheme,
        "in": scheme.location,
        "parameter": scheme.parameter,
        "flows": list(scheme.flows),
    }
