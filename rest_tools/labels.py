"""Reviewing letters: the doubtful ones first, each confirmed or corrected by the owner."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from autopilot.access.capabilities import Label, Tool, publish
from autopilot.errors import Invalid, NotFound
from autopilot.models import Capability
from autopilot.people import audit
from autopilot.store import write
from rest_tools.apis import find_tools
from rest_tools.documents.listing import Listing, corrected, listing_of
from rest_tools.documents.names import OperationNames
from rest_tools.documents.store import find_document, looks_like_hash, stored_documents
from rest_tools.models import Correction
from rest_tools.tools import config_of, missing_consent, rest_capabilities
from rwx.verdict import LETTERS

# A loose letter may let something run unasked, whereas a tight one only costs an approval.
_DOUBT = {"loose": 0, "tight": 1, "settled": 2}


@dataclass(frozen=True)
class Labelled:
    operation: str
    operation_id: str | None
    tool: str | None
    title: str
    fingerprint: str
    label: Label
    stopped: str = ""  # Why this letter keeps its tool from running.

    def as_json(self) -> dict[str, Any]:
        names = {"operation": self.operation, "operation_id": self.operation_id, "tool": self.tool}
        return names | vars(self.label) | {"stopped": self.stopped or None}


def labels_for(target: str) -> list[Labelled]:
    """Of an API, a tool or a document's hash. The doubtful ones come first."""
    try:
        rows = _of_tools(find_tools(target))
    except NotFound:
        if not looks_like_hash(target):
            raise
        stored = find_document(target)
        rows = [
            Labelled(row.operation, row.operation_id, None, stored.title, row.fingerprint, row.label)
            for row in listing_of(stored).rows
        ]
    return sorted(rows, key=lambda row: (row.label.confirmed, _DOUBT[row.label.marker]))


def set_letters(target: str, letters: Mapping[str, str | None], *, by: str) -> list[Labelled]:
    """Correct each named operation to its letter, or confirm it with None. Shared tools follow at once."""
    if not set(letters.values()) <= {*LETTERS, None}:
        raise Invalid("A letter is r, w or x.")
    with write():
        rows = {row.operation: row for row in labels_for(target)}
        names = OperationNames({key: (row.operation_id, row.tool) for key, row in rows.items()})
        chosen = {}
        for name, letter in letters.items():
            row = rows[names.find(name)]
            chosen[row] = letter or row.label.letter
        for row, letter in chosen.items():
            Correction.objects.update_or_create(
                {"letter": letter}, title=row.title, fingerprint=row.fingerprint
            )
        audit.record(by, "label", target, letters={row.operation: letter for row, letter in chosen.items()})
        _republish({(row.title, row.fingerprint): letter for row, letter in chosen.items()}, by)
        keys = {row.operation for row in chosen}
        return [row for row in labels_for(target) if row.operation in keys]


def _of_tools(capabilities: list[Capability]) -> list[Labelled]:
    configs = [config_of(capability.revision) for capability in capabilities]
    documents = stored_documents().defer(None).defer("content").in_bulk({each.document for each in configs})
    ids = {
        (stored.hash, row.operation): row.operation_id
        for stored in documents.values()
        for row in Listing.load(stored.listing).rows
    }
    return [
        Labelled(
            config.operation,
            ids.get((config.document, config.operation)),
            capability.tool,
            documents[config.document].title,
            config.fingerprint,
            Label.of(capability.revision),
            missing_consent(config, capability.revision.letter),
        )
        for capability, config in zip(capabilities, configs, strict=True)
    ]


def _republish(letters: Mapping[tuple[str, str], str], by: str) -> None:
    titles = dict(stored_documents().values_list("hash", "title"))
    tools = defaultdict(list)
    for capability in rest_capabilities().defer(None):
        revision = capability.revision
        config = config_of(revision)
        letter = letters.get((titles[config.document], config.fingerprint))
        if letter and capability.service and not (revision.confirmed and letter == revision.letter):
            tool = Tool(
                capability.operation,
                capability.tool,
                json.loads(revision.input_schema),
                revision.config,
                corrected(Label.of(revision), letter),
                revision.summary,
                revision.description,
                capability.tags,
            )
            tools[capability.service].append(tool)
    for service, changed in tools.items():
        publish(service, changed, by=by, action="relabel")
