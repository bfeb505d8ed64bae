"""From a request to share to the tools to publish, or the reasons not to. Writes nothing."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from autopilot.access.capabilities import Label, Tool
from autopilot.errors import BnwError, Invalid
from autopilot.models import Capability, Service
from autopilot.net import origin_of
from autopilot.options import Settings, merged
from autopilot.services.connection import Connection, plain_credential
from autopilot.services.credentials import plain_keys
from autopilot.services.endpoint import Endpoint
from autopilot.setup.kinds import Offering
from autopilot.setup.services import kept_settings, shared_under
from autopilot.text import suggestion
from rest_tools.corrections import keep_corrections
from rest_tools.documents.changes import is_version_of
from rest_tools.documents.listing import Row, is_tighter, listing_of
from rest_tools.documents.provenance import Provenance
from rest_tools.documents.store import located, stored_documents
from rest_tools.models import KIND, StoredDocument
from rest_tools.scopes import ScopeFinder
from rest_tools.sharing.login import login_operation
from rest_tools.sharing.naming import api_name
from rest_tools.sharing.security import check_issuers, client_from, missing_keys
from rest_tools.sharing.selection import Selection, select
from rest_tools.sharing.settings import (
    SIDE_EFFECTS,
    changed_connection,
    check_names,
    declared_server,
    server_to_call,
)
from rest_tools.tools import Presets, ToolConfig, config_of, missing_consent, pin_of
from rest_tools.wire import CompiledOperation, NotShareable, tool_names
from rwx.openapi import Document, Operation

_GONE = "it is not in this document, and runs by the earlier one until you remove it."


class Planner:
    """Remembers its slow work, so that a second `offering()`, inside the transaction, is quick."""

    def __init__(
        self, stored: StoredDocument, document: Document, given: Settings, *, lets_reads_wait: bool = False
    ) -> None:
        """With `lets_reads_wait`, a GET that lacks the consent for its letter is shared, and waits for it."""
        self._stored, self._given, self._lets_reads_wait = stored, given, lets_reads_wait
        self._document = document
        self._located = located(self._document, stored.url)
        self._declared = declared_server(self._located.servers)
        self._scopes = ScopeFinder(self._document)
        self._provenance = Provenance.of(stored)
        self._renamed: dict[str, Mapping[str, str]] = {}  # By the hash of an earlier document.
        self._login = cache(partial(login_operation, document))
        self._endpoints: dict[tuple[str, str, str], Endpoint] = {}
        self._compiled: dict[tuple[str, Presets], CompiledOperation | str] = {}

    def offering(self, selection: Selection) -> Offering:
        name = self._given.get("name") or api_name(self._stored, self._declared, self._given)
        earlier = shared_under(name) if kept_settings(name, KIND) else {}
        chosen = select(listing_of(self._stored, name).rows, selection, earlier)
        settings = self.service_settings(name, chosen[0][0].operation)
        default = Connection.load(settings["connection"])
        before = [config_of(each.revision).endpoint for each in earlier.values()]
        check_names(self._given, [self._kept(name), *(each.connection for each in before)], self._document)
        issuers = {origin for each in before if each.oauth for origin in each.oauth.issuers}
        skipped = {
            key: _GONE for key in earlier if selection.shared and self._document.operation(key) is None
        }
        names, tools, refusals, reached = tool_names(name, self._document), [], [], []
        for row, named in chosen:
            try:
                if not (named or row.operation in earlier):
                    self._check_origin(row, self._main_server(chosen[0][0].operation))
                config = self._config(row, earlier.get(row.operation), default, name, issuers)
                tools.append(self._tool(row, names[row.operation], config, earlier.get(row.operation)))
                reached.append((self._operation(row), config.connection))
            except BnwError as refusal:
                refusals.append(
                    Invalid(f"{row.operation} cannot be shared: {refusal.message}", code=refusal.code)
                )
                if named:
                    raise refusals[-1] from None
                skipped[row.operation] = refusal.message
        if not tools:
            first = refusals[0]
            raise Invalid(f"Nothing was shared ({len(refusals):,} skipped). {first.message}", code=first.code)
        notes = self._notes(name, default) + missing_keys(self._document, reached)
        return Offering(
            name, KIND, settings, tools, (), skipped, notes, partial(keep_corrections, tools=tools)
        )

    def service_settings(self, name: str, operation: str) -> dict[str, Any]:
        """What its new tools start from."""
        kept = self._kept(name)
        server = server_to_call(self._main_server(operation), kept, self._given, self._stored.url)
        return {
            "title": self._stored.title,
            "document": self._stored.hash,
            "declared_server": self._declared,
            "named": kept_settings(name, KIND).get("named", bool(self._given.get("name"))),
            "connection": changed_connection(kept, self._given, server, self._document).dump(),
            # So that a plan shows a change of where the document's key goes.
            **({"fetching": self._provenance.fetching} if self._provenance.fetching else {}),
        }

    def _kept(self, name: str) -> Connection:
        stored = kept_settings(name, KIND)
        return Connection.load(stored["connection"]) if stored else Connection()

    def _notes(self, name: str, connection: Connection) -> list[str]:
        notes = [plain_credential(each, "--secret-header").message for each in plain_keys(connection.headers)]
        service = Service.objects.filter(name=name).first()
        if service and not is_version_of(service, self._stored):
            notes.append(f"{self._stored} does not look like a version of the document that {name} has now.")
        return notes

    def _main_server(self, operation: str) -> str:
        """A document may name servers for its operations alone."""
        found = self._located.operation(operation)
        return self._declared or declared_server(found.servers if found else ())

    def _operation(self, row: Row) -> Operation:
        operation = self._located.operation(row.operation)
        assert operation is not None, "the listing was made from this document"
        return operation

    def _check_origin(self, row: Row, main: str) -> None:
        own = declared_server(self._operation(row).servers)
        if own and own.lower().split("/")[:3] != main.lower().split("/")[:3]:
            raise NotShareable(f"the document puts it on another server, {own}. Share it by name.")

    def _config(
        self, row: Row, earlier: Capability | None, default: Connection, api: str, issuers: set[str]
    ) -> ToolConfig:
        operation, before = self._operation(row), config_of(earlier.revision) if earlier else None
        endpoint = self._endpoint(operation, before, default, api)
        auth = endpoint.connection.auth
        if auth.login and self._login(auth.login).key == row.operation:
            raise NotShareable("the node logs in with it, and its answer is not for callers.")
        if endpoint.oauth:
            if issuers and not self._given.get("allow_new_issuer"):
                named = filter(None, (endpoint.connection.server, auth.token_url, auth.issuer))
                check_issuers(endpoint.oauth, issuers | set(map(origin_of, named)))
            choices = self._scopes.choices(operation, endpoint.oauth.scheme, auth.scopes)
            endpoint = replace(endpoint, scope_choices=choices)
        consent = bool(merged(vars(before) if before else {}, self._given, [SIDE_EFFECTS]))
        pin = pin_of(row.fingerprint, endpoint.connection.server)
        return ToolConfig(self._stored.hash, row.operation, row.fingerprint, pin, consent, endpoint)

    def _tool(self, row: Row, name: str, config: ToolConfig, earlier: Capability | None) -> Tool:
        operation, label = self._operation(row), row.label
        if earlier and config_of(earlier.revision).fingerprint == row.fingerprint:
            is_new_version = config_of(earlier.revision).document != self._stored.hash
            label = _kept_label(Label.of(earlier.revision), label, may_tighten=is_new_version)
        schema = self._compile(row, config.connection).input_schema
        if missing_consent(config, "r" if self._lets_reads_wait else label.letter):
            raise Invalid(
                f"it may change data (it is a {operation.method} labelled {label.letter}), "
                "which needs --allow-side-effects.",
                code="consent_required",
            )
        return Tool(
            row.operation,
            name,
            schema,
            config.dump(),
            label,
            operation.summary,
            operation.description,
            row.tags,
            renames=earlier is not None
            and self._is_renamed(row.operation, config_of(earlier.revision).document),
        )

    def _is_renamed(self, operation: str, earlier: str) -> bool:
        """By an overlay, or by taking one off. A vendor's new name for an operation renames no tool."""
        if earlier not in self._renamed:
            stored = stored_documents().filter(hash=earlier).first()
            self._renamed[earlier] = Provenance.of(stored).renamed if stored else {}
        return self._renamed[earlier].get(operation) != self._provenance.renamed.get(operation)

    def _endpoint(
        self, operation: Operation, before: ToolConfig | None, default: Connection, api: str
    ) -> Endpoint:
        """A shared tool keeps its own settings, and a new one starts from the API's latest."""
        kept = before.connection if before else default
        guarded = kept if before or kept.server_chosen else Connection()
        declared = declared_server(operation.servers) or default.server
        server = server_to_call(declared, guarded, self._given, self._stored.url)
        key = (json.dumps(kept.dump()), server, api)
        if key not in self._endpoints:
            connection = changed_connection(kept, self._given, server, self._document)
            connection.check_destination()
            self._endpoints[key] = Endpoint(connection, client_from(self._document, connection, api))
        return self._endpoints[key]

    def _compile(self, row: Row, connection: Connection) -> CompiledOperation:
        presets = Presets.by(connection)
        key = (row.operation, presets)
        if key not in self._compiled:
            try:
                self._compiled[key] = presets.compile(self._document, row.operation)
            except NotShareable as refusal:
                self._compiled[key] = refusal.message
        built = self._compiled[key]
        if isinstance(built, str):
            raise NotShareable(built)
        for name in sorted(connection.fixed.keys() - set(built.fixed)):
            advice = (
                suggestion(name, (each.name for each in self._operation(row).parameters))
                if name in self._given.get("fixed", ())
                else f" That value is kept from before: share under another --name, or with --drop {name}."
            )
            raise NotShareable(f"it has no parameter {name} to fix, so it would not be confined.{advice}")
        return built


def _kept_label(published: Label, listed: Label, *, may_tighten: bool) -> Label:
    """While an operation is unchanged, only a person loosens its letter or lifts the doubt on it.

    Nor does an upgrade tighten it: the owner is told instead.
    """
    if listed.confirmed:
        return published if published.confirmed and published.letter == listed.letter else listed
    return listed if may_tighten and not published.confirmed and is_tighter(listed, published) else published
