"""A REST API as the set-up file has it."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from autopilot.access.capabilities import Tool
from autopilot.errors import BnwError, Invalid, within
from autopilot.models import Service
from autopilot.net import origin_of
from autopilot.options import Settings, only
from autopilot.people.actors import Actor
from autopilot.setup.kinds import Offering, Wanted
from rest_tools.corrections import keep_corrections
from rest_tools.documents.fetching import fetching_from
from rest_tools.documents.importing import keep_document, read_unless_kept
from rest_tools.documents.listing import Listing, Row
from rest_tools.documents.names import OperationNames
from rest_tools.documents.provenance import Provenance, read_overlays
from rest_tools.models import KIND, Correction, StoredDocument
from rest_tools.sharing.planning import Planner
from rest_tools.sharing.selection import Selection
from rest_tools.sharing.settings import REST_OPTIONS
from rwx.openapi import Document

FETCHING_PREFIX = "document_"
"""Before the options that fetch the document, which are named like those that call the API."""


class WantedApi:
    """Does the slow work when it is made. Tools with the same settings share a planner."""

    def __init__(self, wanted: Wanted, by: Actor) -> None:
        self._wanted, self._by = wanted, by
        self._documents: dict[str, tuple[StoredDocument, Document]] = {}
        self._main = self._planner(wanted.settings)
        alike = defaultdict(list)
        for name, entry in wanted.tools.items():
            alike[self._document(entry)[0].hash, json.dumps(only(entry, REST_OPTIONS))].append(name)
        self._rows: dict[str, Row] = {}
        self._parts = []
        for names in alike.values():
            entry = wanted.tools[names[0]]
            rows = {row.operation: row for row in Listing.load(self._document(entry)[0].listing).rows}
            known = OperationNames({key: [row.operation_id] for key, row in rows.items()})
            for name in names:
                with within("tools", name):
                    self._rows[name] = rows[known.find(name)]
            self._parts.append(_tried(self._planner(entry), names))
        if len({row.operation for row in self._rows.values()}) < len(self._rows):
            raise Invalid("One operation is listed under two of its names.")

    def offering(self) -> Offering:
        wanted, tools = self._wanted, []
        for stored, _ in reversed(self._documents.values()):  # The service's own is the latest version.
            kept = StoredDocument.objects.filter(hash=stored.hash).values_list("url", "provenance").first()
            if kept != (stored.url, stored.provenance):
                keep_document(stored, self._by)
        planned = {tool.operation: tool for part in self._parts for tool in part().tools}
        for name, entry in wanted.tools.items():
            tool = planned[self._rows[name].operation]
            if "letter" in entry:
                tool = replace(tool, label=tool.label.corrected(entry["letter"]))
            elif wanted.prune and tool.label.confirmed:
                tool = replace(tool, label=self._rows[name].label)
            tools.append(tool)
        settings = self._main.service_settings(wanted.name, tools[0].operation)
        notes = [note for stored, _ in self._documents.values() for note in Provenance.of(stored).warnings]
        origin = settings.get("fetching", {}).get("key_origin")
        if origin and origin != origin_of(settings["connection"]["server"]):
            notes.append(f"A check for a new version of {wanted.name}'s document sends its key to {origin}.")
        return Offering(
            wanted.name, KIND, settings, tools, notes=notes, then=partial(self._keep_letters, tools)
        )

    def _keep_letters(self, tools: Sequence[Tool], service: Service) -> None:
        if self._wanted.prune:
            Correction.objects.filter(service=service).delete()
        keep_corrections(service, tools)

    def _document(self, settings: Settings) -> tuple[StoredDocument, Document]:
        if "document" not in settings:
            raise Invalid("A REST API needs a document.")
        path, overlays = settings["document"], settings.get("overlays", ())
        if (key := json.dumps([path, overlays])) not in self._documents:
            url = settings.get("fetched_from", "")
            with within("overlays"):
                files = read_overlays((each, self._wanted.read(each)) for each in overlays)
            with within("document"):
                self._documents[key] = read_unless_kept(
                    path, self._wanted.read, url, _fetching(url, settings), files
                )
        return self._documents[key]

    def _planner(self, settings: Settings) -> Planner:
        anew = {"name": self._wanted.name, "unset": [each.name for each in REST_OPTIONS]}
        return Planner(*self._document(settings), only(settings, REST_OPTIONS) | anew, lets_reads_wait=True)


def _tried(planner: Planner, names: list[str]) -> Callable[[], Offering]:
    try:
        planner.offering(Selection(names))
    except BnwError:
        for name in names:  # One by one, to tell which is at fault.
            with within("tools", name):
                planner.offering(Selection([name]))
        raise
    return partial(planner.offering, Selection(names))


def _fetching(url: str, settings: Settings) -> dict[str, Any]:
    given = {
        name.removeprefix(FETCHING_PREFIX): value
        for name, value in settings.items()
        if name.startswith(FETCHING_PREFIX)
    }
    if given and not url:
        raise Invalid(f"{FETCHING_PREFIX}{min(given)} needs fetched_from, the document's address.")
    return fetching_from(url, given) if given else {}
