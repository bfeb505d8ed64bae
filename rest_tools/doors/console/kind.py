import json
from collections.abc import Hashable, Sequence

from django.urls import reverse

from autopilot.doors.console.kinds import Kind
from autopilot.errors import NotReady
from autopilot.models import Capability, Revision, Service
from rest_tools.apis import remove_tools
from rest_tools.connection import Auth
from rest_tools.tools import config_of, missing_consent, pin_of


class RestKind(Kind):
    def address(self, service: Service) -> str:
        return str(service.settings["connection"]["server"])

    def facts(self, revision: Revision) -> dict[str, str]:
        try:
            connection = config_of(revision).connection
        except NotReady:
            return {}
        facts = {"Server": connection.server, "Authentication": _in_words(connection.auth)}
        if connection.fixed:
            facts["Fixed"] = ", ".join(f"{name}={value}" for name, value in connection.fixed.items())
        return facts

    def tabs(self, service: Service) -> dict[str, str]:
        routes = {"Letters": "rest-letters", "Document": "rest-versions"}
        if service.settings["connection"]["auth"].get("kind") == "oauth":
            routes["Sign-in"] = "rest-sign-in"
        return {title: reverse(route, args=[service.name]) for title, route in routes.items()}

    def edit_url(self, service: Service) -> str:
        return reverse(
            "rest-operations", args=[service.settings["document"][:16]], query={"api": service.name}
        )

    def readiness_keys(self, revisions: Sequence[Revision]) -> list[Hashable]:
        return [_readiness_key(revision) for revision in revisions]

    def remove(self, capabilities: Sequence[Capability], *, by: str) -> None:
        remove_tools(capabilities, by=by)


def _in_words(auth: Auth) -> str:
    return {
        "bearer": "A bearer token",
        "api-key": f"A key in the {auth.api_key_in} {auth.api_key_name}",
        "basic": "HTTP Basic",
        "oauth": f"OAuth, as the client {auth.client_id}",
    }.get(auth.kind, "None")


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
