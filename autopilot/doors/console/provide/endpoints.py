"""What the forms for an MCP server and for a model share."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from autopilot.backends.endpoint import Endpoint
from autopilot.backends.publishing import Added
from autopilot.doors.console.forms import (
    private_network_switch,
    remote_execution_switch,
    secret_field,
    text_field,
)
from autopilot.doors.console.health import health
from autopilot.doors.console.secrets import clean_secret_name, free_secret_name, is_set
from autopilot.doors.console.services import show_shared
from autopilot.doors.console.terms import FirstTermsForm
from autopilot.errors import Invalid
from autopilot.net import is_local, origin_of
from autopilot.people.audit import CONSOLE
from autopilot.services.secrets import set_secret


class EndpointForm(FirstTermsForm):
    name = text_field("Name", "It begins the name of each tool.", required=True)
    secret = secret_field("Bearer token", "If the server needs one. It is never shown again.")
    secret_name = text_field(
        "The token's name on this node", "To use a secret that is set already, give only its name."
    )
    allow_private_network = private_network_switch()
    allow_remote_execution = remote_execution_switch()

    def clean_secret_name(self) -> str:
        return clean_secret_name(self, "secret_name")

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        if self.errors:
            return given
        try:
            if not (is_local(given["url"]) or given["allow_remote_execution"]):
                origin = origin_of(given["url"])
                self.add_error(
                    "allow_remote_execution", f"{origin} is off this computer, so sharing needs this."
                )
        except Invalid as error:
            self.add_error("url", error.message)
        others = set(health().secrets.get(given["secret_name"], ())) - {given["name"]}
        if given["secret"] and others and is_set(given["secret_name"]):
            self.add_error("secret_name", f"{min(others)} uses the secret of this name. Choose another.")
        return given

    def endpoint(self) -> Endpoint:
        """Stores the token, if one was typed."""
        given = self.cleaned_data
        name = given["secret_name"]
        if given["secret"]:
            name = name or free_secret_name(given["name"])
            set_secret(name, given["secret"], by=CONSOLE)
            self.show_instead("secret_name", name)
        return Endpoint(
            given["url"], given["allow_remote_execution"], given["allow_private_network"], secret_env=name
        )


def as_fields(name: str, endpoint: Endpoint) -> dict[str, Any]:
    return vars(endpoint) | {"name": name, "secret_name": endpoint.secret_env}


def show_added(request: HttpRequest, added: Added) -> HttpResponse:
    for note in added.notes:
        messages.error(request, note)
    return show_shared(request, added.name, len(added.capabilities), added.skipped)
