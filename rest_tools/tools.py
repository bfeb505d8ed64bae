"""A shared operation as its revision records it, and the check that it is still what was reviewed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

from autopilot.errors import NotReady
from autopilot.models import Capability, Revision
from autopilot.models.capabilities import CapabilityQuerySet
from rest_tools.connection import Connection, Slot
from rest_tools.documents.listing import changes_data
from rest_tools.documents.store import forget_documents, load_document
from rest_tools.models import KIND
from rest_tools.oauth.client import OAuthClient
from rest_tools.token_fields import without_token_fields
from rest_tools.wire import Binding, CompiledOperation, NotShareable, compile_operation, fingerprint
from rwx.openapi import Document

VERSION = 1


@dataclass(frozen=True, eq=False)
class ToolConfig:
    document: str
    operation: str
    fingerprint: str
    pin: str
    connection: Connection
    allow_side_effects: bool
    oauth: OAuthClient | None = None
    scope_choices: Sequence[Sequence[str]] = ()  # Any one of these sets is enough; the narrowest first.

    def dump(self) -> dict[str, Any]:
        nested = {"connection": self.connection.dump(), "oauth": self.oauth and vars(self.oauth)}
        return {"version": VERSION, **vars(self), **nested}


@dataclass(frozen=True)
class Filled:
    """What the node fills in for every caller: all of a connection that shapes a tool's input."""

    fixed: tuple[tuple[str, str], ...]
    slots: frozenset[Slot]
    token: bool

    @classmethod
    def by(cls, connection: Connection) -> Self:
        return cls(tuple(connection.fixed.items()), frozenset(connection.slots), connection.auth.sends_token)

    def compile(self, document: Document, key: str) -> CompiledOperation:
        """Raises NotShareable."""
        operation = document.operation(key)
        assert operation is not None, "the key came from this document's listing, or its pin was checked"
        if self.token:
            operation = without_token_fields(operation)
        return compile_operation(document, operation, Binding(dict(self.fixed), self.slots))


def rest_capabilities() -> CapabilityQuerySet:
    return Capability.objects.shared().filter(revision__kind=KIND).for_listing()


def config_of(revision: Revision) -> ToolConfig:
    stored = dict(revision.config)
    if stored.pop("version") != VERSION:
        raise NotReady("This tool was shared by a newer version of BNW. Upgrade, or share it again.")
    stored["connection"] = Connection.load(stored["connection"])
    stored["oauth"] = stored["oauth"] and OAuthClient(**stored["oauth"])
    return ToolConfig(**stored)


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
    return _compile(config.document, config.operation, Filled.by(config.connection))


def forget_loaded() -> None:
    """Make this process read and verify stored documents afresh."""
    forget_documents()
    _fingerprint.cache_clear()
    _compile.cache_clear()


# Both caches are keyed by the hash of verified bytes, so what they hold can never be out of date.
@lru_cache(maxsize=65_536)
def _fingerprint(document_hash: str, key: str) -> str:
    document = load_document(document_hash)
    operation = document.operation(key)
    return fingerprint(document, operation) if operation else ""


@lru_cache(maxsize=2048)
def _compile(document_hash: str, key: str, filled: Filled) -> CompiledOperation:
    try:
        return filled.compile(load_document(document_hash), key)
    except NotShareable as refusal:
        raise _needs_review(document_hash, key, refusal.message) from None


def _needs_review(document_hash: str, key: str, cause: str) -> NotReady:
    return NotReady(
        f"{key} is stopped: {cause}. "
        f"Review it with `bnw rest import {document_hash[:12]}` and share it again.",
        code="needs_review",
    )
