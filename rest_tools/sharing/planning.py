"""From a request to share to the tools to publish, or the reasons not to. Writes nothing."""

import json
from dataclasses import dataclass, field, replace

from autopilot.access.capabilities import Label, Tool
from autopilot.access.policies import PolicyChange
from autopilot.errors import BnwError, Invalid
from autopilot.models import Capability, Service
from autopilot.net import is_local, origin_of
from autopilot.text import suggestion
from rest_tools.connection import Connection
from rest_tools.documents.listing import Row, changes_data, listing_of
from rest_tools.documents.store import load_document, located
from rest_tools.models import KIND, StoredDocument
from rest_tools.oauth.client import OAuthClient, client_from
from rest_tools.oauth.scopes import ScopeFinder
from rest_tools.sharing.naming import api_name
from rest_tools.sharing.selection import Selection, select
from rest_tools.sharing.settings import (
    ConnectionChange,
    apply_change,
    check_destination,
    check_dropped,
    declared_server,
    normal_server,
)
from rest_tools.tools import Filled, ToolConfig, config_of, pin_of, rest_capabilities
from rest_tools.wire import CompiledOperation, NotShareable, tool_names
from rwx.openapi import Operation

_GONE = "it is not in this document, and runs by the earlier one until you remove it."


@dataclass(frozen=True)
class ShareRequest:
    selection: Selection
    name: str = ""
    connection: ConnectionChange = field(default_factory=ConnectionChange)
    allow_side_effects: bool = False
    policy: PolicyChange = field(default_factory=PolicyChange)


@dataclass
class Plan:
    name: str
    settings: dict[str, object]
    earlier: dict[str, Capability]  # The API's tools so far, by operation.
    issuers: set[str]  # Where those send their OAuth client secret and tokens.
    tools: list[Tool] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)


class Planner:
    """Remembers its slow work, so that a second `plan()`, inside the transaction, is quick."""

    def __init__(self, stored: StoredDocument, request: ShareRequest) -> None:
        self._stored, self._request, self._change = stored, request, request.connection
        self._document = load_document(stored.hash)
        self._located = located(self._document, stored.url)
        self._declared = declared_server(self._located.servers)
        self._scopes = ScopeFinder(self._document)
        self._connections: dict[tuple[str, str, str], tuple[Connection, OAuthClient | None]] = {}
        self._compiled: dict[tuple[str, Filled], CompiledOperation | str] = {}

    def plan(self) -> Plan:
        name = self._request.name or api_name(self._stored.title, self._declared, self._change)
        service = Service.objects.filter(name=name, kind=KIND).first()
        earlier = {each.operation: each for each in rest_capabilities().filter(service__name=name)}
        chosen = select(listing_of(self._stored).rows, self._request.selection, earlier)
        kept = Connection.load(service.settings["connection"]) if service else Connection()
        before = {key: config_of(each.revision) for key, each in earlier.items()}
        check_dropped(self._change, [kept, *(each.connection for each in before.values())])
        # A document may name servers for its operations alone.
        main = self._declared or declared_server(self._operation(chosen[0][0]).servers)
        default = apply_change(kept, self._change, self._server(main, kept), self._document)
        settings = {
            "version": 1,
            "title": self._stored.title,
            "document": self._stored.hash,
            "declared_server": self._declared,
            "named": service.settings["named"] if service else bool(self._request.name),
            "connection": default.dump(),
        }
        issuers = {origin for each in before.values() if each.oauth for origin in each.oauth.issuers}
        plan = Plan(name, settings, earlier, issuers)
        if self._request.selection.shared:
            plan.skipped = {key: _GONE for key in earlier if self._document.operation(key) is None}
        names = tool_names(name, self._document)
        refusals = []
        for row, named in chosen:
            try:
                if not named:
                    self._check_origin(row, main, plan)
                plan.tools.append(self._tool(row, names[row.operation], default, plan))
            except BnwError as refusal:
                refusals.append(
                    Invalid(f"{row.operation} cannot be shared: {refusal.message}", code=refusal.code)
                )
                if named:
                    raise refusals[-1] from None
                plan.skipped[row.operation] = refusal.message
        if not plan.tools:
            first = refusals[0]
            raise Invalid(f"Nothing was shared ({len(refusals):,} skipped). {first.message}", code=first.code)
        return plan

    def _operation(self, row: Row) -> Operation:
        operation = self._located.operation(row.operation)
        assert operation is not None, "the listing was made from this document"
        return operation

    def _server(self, declared: str, kept: Connection) -> str:
        if self._change.server or kept.server_chosen:
            return normal_server(self._change.server or kept.server)
        if not declared:
            raise Invalid("The document does not say where the API is. Give --server.", code="no_server")
        server = normal_server(declared)
        # Neither a stranger's document nor a new version may steer calls, and credentials, somewhere new.
        if is_local(server) and self._stored.url and not is_local(self._stored.url):
            raise Invalid(f"The document points at this computer. To agree, give --server {server}.")
        if kept.server and origin_of(kept.server) != origin_of(server):
            raise Invalid(
                f"The document now names the server {server}, not {kept.server}. Choose one with --server.",
                code="server_changed",
            )
        return server

    def _check_origin(self, row: Row, main: str, plan: Plan) -> None:
        own = declared_server(self._operation(row).servers)
        if (
            own.lower().split("/")[:3] != main.lower().split("/")[:3]
            and own
            and row.operation not in plan.earlier
        ):
            raise NotShareable(f"the document puts it on another server, {own}. Share it by name.")

    def _tool(self, row: Row, name: str, default: Connection, plan: Plan) -> Tool:
        operation = self._operation(row)
        capability = plan.earlier.get(row.operation)
        before = config_of(capability.revision) if capability else None
        label = row.label
        if capability and before and before.fingerprint == row.fingerprint:
            label = _kept_label(Label.of(capability.revision), label)
        connection, oauth = self._connection(operation, before, default, plan.name)
        if oauth and plan.issuers and not self._change.allow_new_issuer:
            _check_issuers(oauth, plan.issuers | {origin_of(connection.server)})
        built = self._compile(row, connection)
        consent = self._request.allow_side_effects or (before is not None and before.allow_side_effects)
        if changes_data(row.operation, label.letter) and not consent:
            raise Invalid(
                f"it may change data (it is a {operation.method} labelled {label.letter}), "
                "which needs --allow-side-effects.",
                code="consent_required",
            )
        config = ToolConfig(
            self._stored.hash,
            row.operation,
            row.fingerprint,
            pin_of(row.fingerprint, connection.server),
            connection,
            consent,
            oauth,
            self._scopes.choices(operation, oauth.scheme, connection.auth.scopes) if oauth else (),
        )
        return Tool(
            row.operation,
            name,
            built.input_schema,
            config.dump(),
            label,
            operation.summary,
            operation.description,
            row.tags,
        )

    def _connection(
        self, operation: Operation, before: ToolConfig | None, default: Connection, api: str
    ) -> tuple[Connection, OAuthClient | None]:
        """A shared tool keeps its own settings, and a new one starts from the API's latest."""
        own = declared_server(operation.servers) or default.server
        if before:
            kept, server = before.connection, self._server(own, before.connection)
        else:
            kept, server = (
                default,
                self._server(own, default if default.server_chosen else replace(default, server="")),
            )
        key = (json.dumps(kept.dump()), server, api)
        if key not in self._connections:
            connection = apply_change(kept, self._change, server, self._document)
            check_destination(connection)
            oauth = client_from(self._document, connection, api) if connection.auth.kind == "oauth" else None
            self._connections[key] = connection, oauth
        return self._connections[key]

    def _compile(self, row: Row, connection: Connection) -> CompiledOperation:
        filled = Filled.by(connection)
        key = (row.operation, filled)
        if key not in self._compiled:
            try:
                self._compiled[key] = filled.compile(self._document, row.operation)
            except NotShareable as refusal:
                self._compiled[key] = refusal.message
        built = self._compiled[key]
        if isinstance(built, str):
            raise NotShareable(built)
        for name in sorted(connection.fixed.keys() - set(built.fixed)):
            advice = (
                suggestion(name, (each.name for each in self._operation(row).parameters))
                if name in self._change.fixed
                else f" That value is kept from before: share under another --name, or with --drop {name}."
            )
            raise NotShareable(f"it has no parameter {name} to fix, so it would not be confined.{advice}")
        return built


def _check_issuers(oauth: OAuthClient, trusted: set[str]) -> None:
    for origin in sorted(oauth.issuers - trusted):
        raise Invalid(
            f"the document now has tokens come from {origin}, which would be given the client secret. "
            "Add --allow-new-issuer to agree to that.",
            code="consent_required",
        )


def _kept_label(published: Label, listed: Label) -> Label:
    """While an operation is unchanged, only a person loosens its letter or lifts the doubt on it."""
    if listed.confirmed:
        return published if published.confirmed and published.letter == listed.letter else listed
    return published if published.confirmed or published.letter >= listed.letter else listed
