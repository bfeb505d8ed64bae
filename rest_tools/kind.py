import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from django.urls import reverse

from autopilot.errors import NotReady
from autopilot.models import Capability, Revision, Service
from autopilot.options import Option, Settings, never
from autopilot.people.actors import Actor
from autopilot.services.connection import Connection
from autopilot.setup.kinds import KeepFile, Kind, Offering, Wanted, server_of, server_of_service
from rest_tools.documents.fetching import FETCHING_OPTIONS
from rest_tools.documents.provenance import Provenance
from rest_tools.documents.store import find_document, stored_documents
from rest_tools.labels import judged_tighter
from rest_tools.sharing.settings import REST_OPTIONS, declared_server
from rest_tools.sharing.wanted import FETCHING_PREFIX, WantedApi
from rest_tools.tools import config_of, missing_consent, pin_of

_DOCUMENT_OPTIONS = (
    Option(
        "document",
        "text",
        "The OpenAPI document",
        "A file in or below the set-up file's folder.",
        loosens=never,
    ),
    Option(
        "fetched_from", "text", "The document's address", "What its relative servers refer to.", loosens=never
    ),
    Option(
        "overlays", "texts", "Overlays", "Files beside it, which correct it in this order.", loosens=never
    ),
)
_FETCHING_OPTIONS = [
    replace(each, name=FETCHING_PREFIX + each.name, flag="", label=f"To fetch the document: {each.label}")
    for each in FETCHING_OPTIONS
]


class RestKind(Kind):
    key, title, icon = "rest", "REST API", "api"
    options = (*_DOCUMENT_OPTIONS, *_FETCHING_OPTIONS, *REST_OPTIONS)
    tool_options = (*_DOCUMENT_OPTIONS, *REST_OPTIONS)

    def judged_tighter(self, tools: Sequence[Capability]) -> dict[str, int]:
        return judged_tighter(tools)

    def settings(self, stored: dict[str, Any]) -> dict[str, Any]:
        connection = Connection.load(stored["connection"])
        return self.shown(stored) | {"server": connection.server if connection.server_chosen else ""}

    def shown(self, stored: dict[str, Any]) -> dict[str, Any]:
        own = {"document": stored["document"][:12], "allow_side_effects": stored.get("allow_side_effects")}
        return Connection.load(stored["connection"]).settings | own | _prefixed(stored.get("fetching", {}))

    def export(self, service: Service, tools: Sequence[Capability], keep: KeepFile) -> list[dict[str, Any]]:
        own, *of_tools = super().export(service, tools, keep)
        in_use = stored_documents().filter(hash=service.settings["document"]).first()
        if in_use and declared_server(in_use.listing["servers"]) != service.settings["declared_server"]:
            # The same document has since been fetched from another address, and now names that server.
            own["server"] = server_of_service(service)
            for settings, tool in zip(of_tools, tools, strict=True):
                settings["server"] = server_of(tool.revision)
        own["allow_side_effects"] = all(each["allow_side_effects"] for each in of_tools)

        @cache
        def document(prefix: str) -> dict[str, Any]:
            stored = stored_documents().filter(hash__startswith=prefix).first() or find_document(
                of_tools[0]["document"]
            )
            return {
                "document": keep(bytes(stored.original or stored.content)),
                "fetched_from": stored.url.partition("?")[0],  # An address's query may hold a key.
                "overlays": [keep(each.text.encode(), each.name) for each in Provenance.of(stored).overlays],
            }

        return [each | document(each["document"]) for each in (own, *of_tools)]

    def prepare(self, wanted: Wanted, by: Actor) -> Callable[[], Offering]:
        return WantedApi(wanted, by).offering

    def tabs(self, service: Service) -> dict[str, str]:
        routes = {"Letters": "rest-letters", "Document": "rest-versions"}
        own = {title: reverse(route, args=[service.name]) for title, route in routes.items()}
        return own | super().tabs(service)

    def edit_url(self, service: Service) -> str:
        return reverse(
            "rest-operations", args=[service.settings["document"][:16]], query={"api": service.name}
        )

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        return [_readiness_key(revision) for revision in revisions]


def _prefixed(fetching: Settings) -> dict[str, Any]:
    return {FETCHING_PREFIX + name: value for name, value in fetching.items()}


def _readiness_key(revision: Revision) -> Hashable:
    try:
        config = config_of(revision)
    except NotReady:
        return revision.id
    return (
        config.document,
        config.pin == pin_of(config.fingerprint, config.connection.server),
        missing_consent(config, revision.letter),
        json.dumps([revision.config[part] for part in ("connection", "oauth", "scope_choices")]),
    )
