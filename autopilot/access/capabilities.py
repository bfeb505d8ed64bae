"""Publishing and finding capabilities."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from django.db.models import Q

from autopilot.access.contract import OUTPUT_CONTRACT
from autopilot.access.grants import open_to
from autopilot.crypto import envelopes
from autopilot.errors import Conflict, Invalid, NotFound, NotReady
from autopilot.lookup import by_id_prefix, is_name
from autopilot.models import Capability, Identity, Revision, Service
from autopilot.models.capabilities import LETTERS, CapabilityQuerySet
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.node import node_keys
from autopilot.queries import compiled, row_of
from autopilot.services.upgrades import upgraded
from autopilot.store import write
from autopilot.terms_version import terms_changed
from autopilot.text import shorten, suggestion

MAX_SUMMARY_LENGTH = 200
MAX_DESCRIPTION_LENGTH = 2000

_SERVICE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_shared_by_full_name = compiled(lambda name: Capability.objects.shared().filter(Q(id=name) | Q(tool=name)))


@dataclass(frozen=True)
class Label:
    """What a call does. The defaults are the tightest reading, for a tool of which nothing is known."""

    letter: str = "x"
    marker: str = "tight"
    evidence: str = "floor"
    destructive: bool = False
    reason: str = ""
    confirmed: bool = False  # A person has checked the letter.

    @classmethod
    def of(cls, revision: Revision) -> Self:
        verdict = (revision.letter, revision.marker, revision.evidence, revision.destructive)
        return cls(*verdict, revision.letter_reason, revision.confirmed)

    def corrected(self, letter: str) -> "Label":
        """With the owner's word."""
        if letter not in LETTERS:
            raise Invalid("A letter is r, w or x.")
        if self.confirmed and letter == self.letter:
            return self
        verb = "Confirmed" if letter == self.letter else f"Corrected from {self.letter}"
        destructive = self.destructive and letter == "x"
        return Label(letter, "settled", self.evidence, destructive, f"{verb} by the owner.", confirmed=True)


@dataclass(frozen=True)
class Tool:
    """What a backend asks to publish."""

    operation: str  # Identifies it within its service, across revisions.
    name: str  # Used when first published. After that the name stays, since agents rely on it.
    input_schema: Mapping[str, Any]
    config: Mapping[str, Any]  # All that decides where and how a call goes. Names secrets, never holds them.
    label: Label = Label()
    summary: str = ""
    description: str = ""
    tags: Sequence[str] = ()
    renames: bool = False  # The owner has chosen the name, so it replaces the one that the tool has.

    @classmethod
    def of(cls, capability: Capability) -> Self:
        """As it is published now."""
        revision = capability.revision
        return cls(
            capability.operation,
            capability.tool,
            json.loads(revision.input_schema),
            upgraded(revision.kind, revision.config),
            Label.of(revision),
            revision.summary,
            revision.description,
            capability.tags,
        )


def connect_service(name: str, kind: str, settings: Mapping[str, Any]) -> Service:
    """Create the service, or replace its settings. Call inside `write()`."""
    if not _SERVICE_NAME.fullmatch(name):
        raise Invalid(
            "A service's name has up to 32 of A-Z, a-z, 0-9, _ and -, and starts with a letter or digit.",
            code="bad_name",
        )
    service = Service.objects.filter(name=name).first() or Service(name=name, kind=kind)
    if service.kind != kind:
        raise Conflict(f"The name {name} is taken by a service of kind {service.kind}.", code="name_taken")
    service.settings = dict(settings)
    service.save()
    return service


def publish(
    service: Service, tools: Sequence[Tool], *, by: Actor | str, action: str = "share"
) -> list[Capability]:
    """The capability of each tool, in order.

    One that exists keeps its id, grants and policy. If anything about it changed it gains a revision,
    which voids the approvals given so far.
    """
    with write():
        known = {each.operation: each for each in service.capabilities.select_related("revision")}
        taken = set(Capability.objects.shared().values_list("tool", flat=True))
        capabilities, created, revised = [], [], []
        for tool in tools:
            capability = known.get(tool.operation)
            facts = _facts(service.kind, tool)
            if capability is None:
                capability = Capability(service=service, operation=tool.operation, tags=list(tool.tags))
                capability.tool = _take_name(tool.name, taken)
                capability.revision = _sign_revision(capability, 1, facts)
                known[tool.operation] = capability
                created.append(capability)
            elif _differs(capability, tool, facts):
                if tool.renames:
                    taken.discard(capability.tool)
                    capability.tool = _take_name(tool.name, taken)
                capability.tags = list(tool.tags)
                capability.revision = _sign_revision(capability, capability.revision.number + 1, facts)
                revised.append(capability)
            capabilities.append(capability)
        Revision.objects.bulk_create([each.revision for each in created + revised], batch_size=200)
        Capability.objects.bulk_create(created, batch_size=200)
        for each in revised:
            each.save(update_fields=["revision", "tags", "tool"])
        if created or revised:
            new, changed = [each.tool for each in created], [each.tool for each in revised]
            audit.record(by, action, service, new=new, changed=changed)
            terms_changed()
    return capabilities


def find_capability(name: str, requester: Identity | None = None) -> Capability:
    """By id, tool name or unique id prefix. Only a full name reaches what is not open to `requester`."""
    found: list[Capability] = _shared_by_full_name(name) if is_name(name) else []
    if not found:
        return _by_prefix(open_to(requester) if requester else Capability.objects.shared(), name)
    found[0].revision = row_of(Revision, found[0].revision_id)
    return found[0]


def find_open_capability(name: str, requester: Identity) -> Capability:
    """A tool that is not open to the requester looks just like one that does not exist."""
    visible = open_to(requester)
    return _by_full_name(visible, name) or _by_prefix(visible, name)


def _by_full_name(among: CapabilityQuerySet, name: str) -> Capability | None:
    found = among.select_related("revision").filter(Q(id=name) | Q(tool=name)) if is_name(name) else ()
    return next(iter(found), None)


def _by_prefix(among: CapabilityQuerySet, name: str) -> Capability:
    if found := by_id_prefix(among.select_related("revision"), name, "tool"):
        return found
    nearest = suggestion(name, among.values_list("tool", flat=True))
    raise NotFound(f"There is no tool {shorten(name, 80)}.{nearest}", code="unknown_tool")


def _facts(kind: str, tool: Tool) -> dict[str, Any]:
    """The fields of a revision, as they read back from the database."""
    return {
        "kind": kind,
        "summary": _storable(tool.summary, MAX_SUMMARY_LENGTH),
        "description": _storable(tool.description, MAX_DESCRIPTION_LENGTH),
        "letter": tool.label.letter,
        "marker": tool.label.marker,
        "evidence": tool.label.evidence,
        "destructive": tool.label.destructive,
        "confirmed": tool.label.confirmed,
        "letter_reason": tool.label.reason,
        "input_schema": json.dumps(tool.input_schema, separators=(",", ":")),
        "config": json.loads(json.dumps(tool.config)),
    }


def _storable(text: str, length: int) -> str:
    return shorten(text.strip(), length).replace("\0", "").encode(errors="replace").decode()


def _differs(capability: Capability, tool: Tool, facts: dict[str, Any]) -> bool:
    revision = capability.revision
    stored = {name: getattr(revision, name) for name in facts}
    with suppress(NotReady):  # One in a newer format differs, and is replaced.
        stored["config"] = upgraded(revision.kind, revision.config)
    return capability.tags != list(tool.tags) or stored != facts


def _take_name(wanted: str, taken: set[str]) -> str:
    name, attempt = wanted, 1
    while name in taken:
        attempt += 1
        name = f"{wanted[:56]}_{attempt}"
    taken.add(name)
    return name


def _sign_revision(capability: Capability, number: int, facts: dict[str, Any]) -> Revision:
    published = ("kind", "summary", "description", "letter", "marker", "evidence", "destructive", "confirmed")
    claims = {
        "capability": capability.id,
        "revision": number,
        "tool": capability.tool,
        **{name: facts[name] for name in published},
        "input_schema": envelopes.digest(facts["input_schema"]),
        "output": OUTPUT_CONTRACT,
    }
    descriptor = envelopes.sign(node_keys(), "descriptor", claims)
    return Revision(
        id=envelopes.digest(descriptor),
        capability_id=capability.id,
        number=number,
        descriptor=descriptor,
        **facts,
    )
