"""The owner's word on letters: confirming, correcting, and taking that back."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from autopilot.access.capabilities import Label, Tool, publish
from autopilot.access.selection import find_service
from autopilot.errors import Invalid
from autopilot.models import Service
from autopilot.options import Settings
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.setup.plans import Action, Report
from rest_tools.documents.listing import current_listing
from rest_tools.documents.names import OperationNames
from rest_tools.documents.store import listed_documents
from rest_tools.labels import Labelled, labels_for
from rest_tools.models import Correction, StoredDocument
from rest_tools.tools import config_of, rest_capabilities

UNSET = "unset"


def set_letters(target: str, letters: Mapping[str, str | None], *, by: Actor) -> Action:
    """Correct each named operation to its letter, confirm it with None, or take that back with UNSET.

    A letter for an API or a tool stays with that API, unless it is tighter than the document's own. That one,
    like any for a document's hash, also reaches the other APIs that are shared from the document.
    """

    def choose() -> tuple[dict[Labelled, str], list[Labelled]]:
        rows = {row.operation: row for row in labels_for(target)}
        names = OperationNames({key: (row.operation_id, row.tool) for key, row in rows.items()})
        return {
            (row := rows[names.find(name)]): letter or row.label.letter for name, letter in letters.items()
        }, []

    return _deciding(target, choose, by)


def set_letters_where(target: str, where: Settings, letter: str | None, *, by: Actor) -> Action:
    """The same for all that fit a filter. Those with a caution are left out, unless this tightens them."""
    if not where:
        raise Invalid("Name the operations that you have checked, or give a filter.", code="usage")

    def is_left_out(row: Labelled) -> bool:
        return letter != UNSET and row.needs_naming(where) and (letter or "r") <= row.label.letter

    def choose() -> tuple[dict[Labelled, str], list[Labelled]]:
        rows = labels_for(target, where)
        if not rows:
            raise Invalid("No operation fits that filter.", code="nothing_chosen")
        chosen = {row: letter or row.label.letter for row in rows if not is_left_out(row)}
        if not chosen:
            raise Invalid(
                f"Each operation that fits has a caution, so name those that you have checked. "
                f"{rows[0].operation}: {rows[0].caution}",
                code="nothing_chosen",
            )
        return chosen, [row for row in rows if row not in chosen]

    return _deciding(target, choose, by)


def _deciding(
    target: str, choose: Callable[[], tuple[dict[Labelled, str], list[Labelled]]], by: Actor
) -> Action:
    def make() -> Report:
        chosen, left_out = choose()
        audit.record(by, "label", target, letters={row.operation: letter for row, letter in chosen.items()})
        _correct(chosen, by)
        keys = {row.operation for row in chosen}
        return {
            "operations": [row.as_json() for row in labels_for(target) if row.operation in keys],
            "left_out": [row.as_json() for row in left_out],
        }

    by.check_owner()
    labels_for(target)  # After an upgrade this is slow once, so it is done before the transaction.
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
    documents = listed_documents().in_bulk()
    listed = cache(lambda hash: {row.operation: row.label for row in current_listing(documents[hash]).rows})
    shared, changed, reviewed = defaultdict(list), defaultdict(list), defaultdict(set)
    for each in rest_capabilities().filter(operation__in=[row.operation for row in chosen]):
        config = config_of(each.revision)
        shared[documents[config.document].title, config.fingerprint, each.operation].append(
            (each, config.document)
        )
    for row, letter in chosen.items():
        for_any: dict[str, Any] = {"service": None, "title": row.title, "operation": row.operation}
        tools = shared[row.title, row.listed.fingerprint, row.operation]
        tightens = letter != UNSET and any(letter > listed(hash)[row.operation].letter for _, hash in tools)
        if letter == UNSET:
            Correction.objects.filter(**for_any).delete()
        elif row.service is None or tightens:
            Correction.objects.update_or_create(
                {"letter": row.label.corrected(letter).letter}, **for_any, fingerprint=row.listed.fingerprint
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
            reviewed[hash].add(tool.id)
    for service, relabelled in changed.items():
        publish(service, relabelled, by=by, action="relabel")
        keep_corrections(service, relabelled)
    for hash, ids in reviewed.items():
        _mark_reviewed(documents[hash], ids)


def _mark_reviewed(stored: StoredDocument, ids: set[str]) -> None:
    listing = current_listing(stored)
    if not ids.isdisjoint(listing.unreviewed):
        stored.listing = replace(listing, unreviewed=sorted(set(listing.unreviewed) - ids)).dump()
        stored.save(update_fields=["listing"])
