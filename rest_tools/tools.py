"""A shared operation as its revision records it, and the check that it is still what was reviewed."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self, cast

from autopilot.errors import NotReady
from autopilot.models import Capability, Revision
from autopilot.models.capabilities import CapabilityQuerySet
from autopilot.services.auth import Slot
from autopilot.services.connection import Connection
from autopilot.services.endpoint import Endpoint
from autopilot.services.upgrades import upgraded, versioned
from rest_tools.documents.listing import changes_data
from rest_tools.documents.store import load_document
from rest_tools.models import KIND
from rest_tools.token_fields import without_token_fields
from rest_tools.wire import Binding, CompiledOperation, NotShareable, compile_operation, fingerprint
from rwx.openapi import Document

_OWN = ("document", "operation", "fingerprint", "pin", "allow_side_effects")


@dataclass(frozen=True, eq=False)
class ToolConfig:
    document: str
    operation: str
    fingerprint: str
    pin: str
    allow_side_effects: bool
    endpoint: Endpoint

    @property
    def connection(self) -> Connection:
        return self.endpoint.connection

    def dump(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _OWN}
        return versioned(KIND, own | {"oauth": None, "scope_choices": []} | self.endpoint.dump())


@dataclass(frozen=True)
class Presets:
    """What the node fills in for every caller: all of a connection that shapes a tool's input."""

    fixed: tuple[tuple[str, str], ...]
    slashes: tuple[tuple[str, str], ...]
    slots: frozenset[Slot]
    token: bool
    extra_query: bool
    unchecked_body: bool

    @classmethod
    def by(cls, connection: Connection) -> Self:
        return cls(
            tuple(connection.fixed.items()),
            tuple(connection.slashes.items()),
            frozenset(connection.slots),
            connection.auth.sends_token,
            connection.extra_query,
            connection.unchecked_body,
        )

    def compile(self, document: Document, key: str) -> CompiledOperation:
        """Raises NotShareable."""
        operation = document.operation(key)
        assert operation is not None, "the key came from this document's listing, or its pin was checked"
        if self.token:
            operation = without_token_fields(operation)
        binding = Binding(
            dict(self.fixed), self.slots, dict(self.slashes), self.extra_query, self.unchecked_body
        )
        return compile_operation(document, operation, binding)


def rest_capabilities() -> CapabilityQuerySet:
    return Capability.objects.shared().filter(revision__kind=KIND).for_listing()


def config_of(revision: Revision) -> ToolConfig:
    """Kept on the row, which a door holds from one call to the next."""
    if "rest_config" not in vars(revision):
        stored = upgraded(KIND, revision.config)
        own = {name: stored[name] for name in _OWN}
        vars(revision)["rest_config"] = ToolConfig(**own, endpoint=Endpoint.load(stored))
    return cast(ToolConfig, vars(revision)["rest_config"])


def pin_of(operation_fingerprint: str, server: str) -> str:
    return hashlib.sha256(f"{operation_fingerprint} {server}".encode()).hexdigest()


def check_pin(config: ToolConfig) -> None:
    derived = _fingerprint(config.document, config.operation)
    if pin_of(derived, config.connection.server) != config.pin:
        raise _needs_review(config.document, config.operation, "its definition or its server changed")


def missing_consent(config: ToolConfig, letter: str) -> str:
    """Sharing checks this too, but a GET's letter may have been corrected since."""
    if config.allow_side_effects or not changes_data(config.operation, letter):
        return ""
    return f"{config.operation} is now labelled {letter}. Share it with --allow-side-effects."


def compiled(config: ToolConfig) -> CompiledOperation:
    check_pin(config)
    return _compile(config.document, config.operation, Presets.by(config.connection))


# Both caches are keyed by the hash of verified bytes, so what they hold can never be out of date.
@lru_cache(maxsize=65_536)
def _fingerprint(document_hash: str, key: str) -> str:
    document = load_document(document_hash)
    operation = document.operation(key)
    return fingerprint(document, operation) if operation else ""


@lru_cache(maxsize=2048)
def _compile(document_hash: str, key: str, presets: Presets) -> CompiledOperation:
    try:
        return presets.compile(load_document(document_hash), key)
    except NotShareable as refusal:
        raise _needs_review(document_hash, key, refusal.message) from None


def _needs_review(document_hash: str, key: str, cause: str) -> NotReady:
    return NotReady(
        f"{key} is stopped: {cause}. "
        f"Review it with `bnw rest import {document_hash[:12]}` and share it again.",
        code="needs_review",
    )
