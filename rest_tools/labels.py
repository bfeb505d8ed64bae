"""Reviewing letters: the doubtful ones first, each confirmed or corrected by the owner."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from autopilot.access.capabilities import Label, Tool, publish
from autopilot.access.selection import find_service
from autopilot.errors import NotFound
from autopilot.models import Capability, Service
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.setup.plans import Action, Report
from rest_tools.apis import choose_rest_tools
from rest_tools.documents.listing import Listing, listing_of
from rest_tools.documents.names import OperationNames
from rest_tools.documents.store import find_document, looks_like_hash, stored_documents
from rest_tools.models import Correction
from rest_tools.tools import config_of, missing_consent, rest_capabilities

UNSET = "unset"
# A loose letter may let something run unasked, whereas a tight one only costs an approval.
_DOUBT = {"loose": 0, "tight": 1, "settled": 2}


@dataclass(frozen=True)
class Labelled:
    operation: str
    operation_id: str | None
    tool: str | None
    service: int | None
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
        rows = _of_tools(choose_rest_tools(target).tools)
    except NotFound:
        if not looks_like_hash(target):
            raise
        stored = find_document(target)
        rows = [
            Labelled(row.operation, row.operation_id, None, None, stored.title, row.fingerprint, row.label)
            for row in listing_of(stored).rows
        ]
    return sorted(rows, key=lambda row: (row.label.confirmed, _DOUBT[row.label.marker]))


def set_letters(target: str, letters: Mapping[str, str | None], *, by: Actor) -> Action:
    """Correct each named operation to its letter, confirm it with None, or take that back with UNSET.

    A letter for an API or a tool stays with that API, unless it is tighter than the document's own. That one,
    like any for a document's hash, also reaches the other APIs that are shared from the document.
    """

    def make() -> Report:
        rows = {row.operation: row for row in labels_for(target)}
        names = OperationNames({key: (row.operation_id, row.tool) for key, row in rows.items()})
        chosen = {
            (row := rows[names.find(name)]): letter or row.label.letter for name, letter in letters.items()
        }
        audit.record(by, "label", target, letters={row.operation: letter for row, letter in chosen.items()})
        _correct(chosen, by)
        keys = {row.operation for row in chosen}
        return {"operations": [row.as_json() for row in labels_for(target) if row.operation in keys]}

    return Action(by, make)


def keep_corrections(service: Service, tools: Sequence[Tool]) -> None:
    """So that they outlast a new version, a new title, and a tool that is stopped and shared again."""
    Correction.objects.filter(
        service=service, operation__in=[each.operation for each in tools if each.label.confirmed]
    ).delete()
    Correction.objects.bulk_create(
        Correction(
            service=service,
            operation=each.operation,
            fingerprint=each.config["fingerprint"],
            letter=each.label.letter,
        )
        for each in tools
        if each.label.confirmed
    )


def _correct(chosen: Mapping[Labelled, str], by: Actor) -> None:
    documents = stored_documents().defer(None).defer("content").in_bulk()
    listed = cache(
        lambda hash: {row.operation: row.label for row in Listing.load(documents[hash].listing).rows}
    )
    shared, changed = defaultdict(list), defaultdict(list)
    for each in rest_capabilities().filter(operation__in=[row.operation for row in chosen]):
        config = config_of(each.revision)
        shared[documents[config.document].title, config.fingerprint, each.operation].append(
            (each, config.document)
        )
    for row, letter in chosen.items():
        for_any: dict[str, Any] = {"service": None, "title": row.title, "operation": row.operation}
        tools = shared[row.title, row.fingerprint, row.operation]
        tightens = letter != UNSET and any(letter > listed(hash)[row.operation].letter for _, hash in tools)
        if letter == UNSET:
            Correction.objects.filter(**for_any).delete()
        elif row.service is None or tightens:
            Correction.objects.update_or_create(
                {"letter": row.label.corrected(letter).letter}, **for_any, fingerprint=row.fingerprint
            )
        for tool, hash in tools:
            if row.service not in (None, tool.service_id) and not (
                tightens and letter > tool.revision.letter
            ):
                continue
            Correction.objects.filter(service=tool.service, operation=row.operation).delete()
            label = (
                listed(hash)[row.operation] if letter == UNSET else Label.of(tool.revision).corrected(letter)
            )
            changed[find_service(str(tool.service))].append(replace(Tool.of(tool), label=label))
    for service, relabelled in changed.items():
        publish(service, relabelled, by=by, action="relabel")
        keep_corrections(service, relabelled)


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
            capability.service_id,
            documents[config.document].title,
            config.fingerprint,
            Label.of(capability.revision),
            missing_consent(config, capability.revision.letter),
        )
        for capability, config in zip(capabilities, configs, strict=True)
    ]
