"""What a waiting DELETE, PUT or PATCH would act on, read from the same address as the owner's own call."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from autopilot import calls
from autopilot.access.backend import backend_for
from autopilot.errors import Conflict, Forbidden, InputRefused, NotReady
from autopilot.invocations import decisions
from autopilot.invocations.fields import Field
from autopilot.invocations.payloads import input_of, output_of
from autopilot.invocations.presenting import advised_as_json, request_preview
from autopilot.invocations.requests import CallOptions
from autopilot.models import Capability, Invocation, State, WaitingFor
from autopilot.people.actors import Actor
from autopilot.people.persons import person_acting

_METHODS = ("DELETE", "PUT", "PATCH")
_PATIENCE_SECONDS = 20
_NOT_PASSED_ON = ("body", "query")  # The second holds parameters that the document does not describe.


@dataclass(frozen=True)
class Change:
    name: str
    now: Field | None
    after: Field


@dataclass(frozen=True)
class Current:
    read: Invocation
    url: str
    thing: object  # The body of the read's answer.
    changes: list[Change] | None  # None unless the request and the thing have fields in common.
    left_out: list[str]  # Fields of the thing that a PUT does not send, and so may erase.

    def as_json(self) -> dict[str, Any]:
        changes = [
            {"field": each.name, "now": each.now and each.now.json, "after": each.after.json}
            for each in self.changes or ()
        ]
        return {
            "read": advised_as_json(self.read),
            "url": self.url,
            "changes": None if self.changes is None else changes,
            "left_out": self.left_out,
        }


def readers_of(tools: Iterable[Capability]) -> dict[str, Capability]:
    """By the id of each tool that has one: the shared GET of its path, if that is certain only to read."""
    wanted = {}
    for tool in tools:
        method, _, path = tool.operation.partition(" ")
        if method in _METHODS:
            wanted[tool.id] = (tool.service_id, f"GET {path}")
    reads = Capability.objects.shared().filter(revision__letter="r").select_related("revision")
    found = {
        (each.service_id, each.operation): each
        for each in reads.filter(operation__in=[operation for _, operation in wanted.values()])
        if each.revision.letter_is_certain
    }
    return {id: found[key] for id, key in wanted.items() if key in found}


def read_current(invocation: Invocation, *, by: Actor) -> Current:
    """Asking for it is the approval of that read. The waiting request stays as it is."""
    by.check_owner()
    tool, sent = invocation.capability, request_preview(invocation)
    if not (tool and sent and invocation.is_pending):
        raise Conflict("Only a request that waits, and could be sent, has something to show.", code="no_read")
    if (reader := readers_of([tool]).get(tool.id)) is None:
        raise Conflict(
            "This needs a DELETE, PUT or PATCH whose path has a shared GET with a certain r.", code="no_read"
        )
    given: Any = input_of(invocation)
    takes = json.loads(reader.revision.input_schema).get("properties", {})
    read_input = {
        name: value for name, value in given.items() if name in takes and name not in _NOT_PASSED_ON
    }
    url = _address(reader, read_input, sent.url)
    read = calls.call(person_acting(by), reader, read_input, CallOptions(expires_in=3 * _PATIENCE_SECONDS))
    with suppress(Conflict, Forbidden):  # Someone else has decided on it or must, and its state tells how.
        if read.waiting_for == WaitingFor.PROVIDER:
            read = decisions.approve(read, by=by, revision=reader.revision.number)
    if read.state == State.WAITING or read.waiting_for == WaitingFor.PROVIDER:
        needs = "Someone else must approve it." if read.other_approver else decisions.what_it_needs(read)
        decisions.cancel(read, by=by)
        raise Conflict(f"{reader.tool} cannot run yet. {needs}", code="cannot_run_yet")
    read = calls.follow(read, _PATIENCE_SECONDS)
    output = output_of(read)
    thing = output.get("body") if isinstance(output, dict) else output
    comparable = sent.method != "DELETE" and not read.answered_error
    return Current(
        read, url, thing, *_compared(thing, given.get("body") if comparable else None, sent.method)
    )


def _address(reader: Capability, read_input: object, wanted: str) -> str:
    backend = backend_for(reader.revision.kind)
    try:
        url = backend.preview(backend.prepare(reader.revision, read_input)).url
    except (InputRefused, NotReady) as error:
        raise Conflict(f"{reader.tool} cannot read this address. {error.message}", code="no_read") from None
    if urlsplit(url)[:3] != urlsplit(wanted)[:3]:
        raise Conflict(f"{reader.tool} is shared for another address than this request's.", code="no_read")
    return url


def _compared(thing: object, body: object, method: str) -> tuple[list[Change] | None, list[str]]:
    if not (isinstance(thing, dict) and isinstance(body, dict) and thing.keys() & body.keys()):
        return None, []
    return list(_changes(thing, body)), [
        name for name in thing if name not in body
    ] if method == "PUT" else []


def _changes(thing: dict[str, Any], body: dict[str, Any], within: str = "") -> Iterable[Change]:
    """Objects are compared field by field. A list is one value, since sending one replaces it."""
    for key, value in body.items():
        after = Field.of(within, key, value)
        if isinstance(value, dict) and value and isinstance(thing.get(key), dict):
            yield from _changes(thing[key], value, after.name)
            continue
        now = Field.of(within, key, thing[key]) if key in thing else None
        if now is None or (now.text or now.json) != (after.text or after.json):
            yield Change(after.name, now, after)
