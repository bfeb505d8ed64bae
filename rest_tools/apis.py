"""Connected APIs: listing them, trying a tool, and forgetting a document."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.db.models import Q

from autopilot.access.backend import readiness_of
from autopilot.access.policies import policy_as_json
from autopilot.access.selection import Chosen, choose_tools
from autopilot.errors import Conflict, InputRefused, Invalid, NotReady
from autopilot.invocations.files import AnswerFile, unstored_file
from autopilot.models import Capability, Service
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.schemas import load_exact
from autopilot.services.oauth.renewal import renew
from autopilot.store import write
from rest_tools.backend import RestBackend, call_api
from rest_tools.documents.store import stored_documents
from rest_tools.models import KIND, StoredDocument
from rest_tools.tools import config_of, rest_capabilities


def choose_rest_tools(name: str) -> Chosen:
    """All of an API's tools by its name, or one tool."""
    chosen = choose_tools(name)
    _check_kind(chosen.tools[0])
    return chosen


def overview() -> dict[str, list[dict[str, Any]]]:
    documents = [{"hash": d.hash, "title": d.title, "version": d.version} for d in stored_documents()]
    return {"apis": _apis(), "documents": documents}


def _apis() -> list[dict[str, Any]]:
    """An API's server, document and authentication are those of its latest sharing; each tool has its own."""
    tools = defaultdict(list)
    for capability in rest_capabilities().defer(None).defer("revision__input_schema", "revision__descriptor"):
        if capability.service:
            tools[capability.service].append(tool_as_json(capability))
    return [
        {
            "name": service.name,
            "title": service.settings["title"],
            "document": service.settings["document"],
            "server": service.settings["connection"]["server"],
            "auth": service.settings["connection"]["auth"]["kind"],
            "capabilities": tools[service],
        }
        for service in sorted(tools, key=str)
    ]


def tool_as_json(capability: Capability) -> dict[str, Any]:
    config = config_of(capability.revision)
    connection = config.connection
    return policy_as_json(capability) | {
        "document": config.document,
        "server": connection.server,
        "auth": connection.auth.kind,
        "fixed": connection.fixed,
    }


def call_directly(
    capability: Capability, tool_input: object, *, by: Actor, save: Callable[[AnswerFile], None] | None = None
) -> dict[str, Any]:
    """A real call by the owner, to try a tool. Every safety rule applies, but no policy.

    An answer's file is not stored, only handed to `save`.
    """
    by.check_owner()
    _check_kind(capability)
    revision = capability.revision
    try:
        prepared = RestBackend().prepare(revision, tool_input)
    except InputRefused as refusal:
        raise InputRefused(f"{refusal.message} {RestBackend.refusal_advice}") from None
    readiness = readiness_of(revision)
    if not readiness.ready:
        raise NotReady(readiness.problem)
    if readiness.renewal_due:
        renew(prepared.config.endpoint)
    with write():
        audit.record(by, "call", capability)
    output = call_api(prepared, capability.timeout)
    with output.file or nullcontext():
        if save and output.file:
            save(unstored_file(output.data, output.file))
    return dict(load_exact(output.data))


def remove_document(stored: StoredDocument, *, by: Actor) -> None:
    by.check_owner()
    with write():
        uses = Q(settings__document=stored.hash) | Q(capabilities__revision__config__document=stored.hash)
        if user := Service.objects.filter(uses, kind=KIND).first():
            raise Conflict(
                f"The API {user} is shared from this document. Remove or move it first.", code="in_use"
            )
        audit.record(by, "remove", stored)
        StoredDocument.objects.filter(hash=stored.hash).only("hash").delete()


def _check_kind(capability: Capability) -> None:
    if capability.revision.kind != KIND:
        raise Invalid(f"{capability.tool} is not a REST tool: its kind is {capability.revision.kind}.")
