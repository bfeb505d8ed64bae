"""Connected APIs: listing them, trying a tool, and disconnecting."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.capabilities import find_capabilities, remove_capabilities
from autopilot.access.policies import policy_as_json
from autopilot.errors import Conflict, Invalid, NotReady
from autopilot.models import Capability
from autopilot.people import audit
from autopilot.store import write
from rest_tools.backend import RestBackend, call_api
from rest_tools.documents.store import stored_documents
from rest_tools.models import KIND, StoredDocument
from rest_tools.oauth.renewal import renew
from rest_tools.oauth.tokens import drop_unused_sign_ins
from rest_tools.tools import config_of, rest_capabilities


def find_tools(name: str) -> list[Capability]:
    """All of an API's tools by its name, or one tool."""
    capabilities = find_capabilities(name)
    _check_kind(capabilities[0])
    return capabilities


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


def call_directly(capability: Capability, tool_input: object, *, by: str) -> dict[str, Any]:
    """A real call by the owner, to try a tool. Every safety rule applies, but no policy."""
    _check_kind(capability)
    revision = capability.revision
    prepared = RestBackend().prepare(revision, tool_input)
    readiness = readiness_of(revision)
    if not readiness.ready:
        raise NotReady(readiness.problem)
    if readiness.renewal_due:
        renew(prepared.config)
    with write():
        audit.record(by, "call", capability)
    return call_api(prepared, capability.timeout)


def remove_tools(capabilities: Sequence[Capability], *, by: str) -> None:
    """An API goes with its last tool, and a sign-in with the last tool that uses it."""
    with write():
        remove_capabilities(capabilities, by=by)
        drop_unused_sign_ins()


def remove_document(stored: StoredDocument, *, by: str) -> None:
    with write():
        if user := rest_capabilities().filter(revision__config__document=stored.hash).first():
            raise Conflict(
                f"The API {user.service} has tools from this document. Remove those first.", code="in_use"
            )
        audit.record(by, "remove", stored)
        StoredDocument.objects.filter(hash=stored.hash).only("hash").delete()


def _check_kind(capability: Capability) -> None:
    if capability.revision.kind != KIND:
        raise Invalid(f"{capability.tool} is not a REST tool: its kind is {capability.revision.kind}.")
