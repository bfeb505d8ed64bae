"""The form that says how to reach an API."""

from typing import Any

from django import forms

from autopilot.doors.console.forms import (
    Cards,
    code_field,
    private_network_switch,
    remote_execution_switch,
    secret_field,
    switch,
    text_field,
)
from autopilot.doors.console.secrets import clean_secret_name, is_set
from autopilot.doors.console.terms import FirstTermsForm
from rest_tools.connection import Auth, Connection
from rest_tools.oauth.client import AUTHORIZATION_CODE, FLOWS
from rest_tools.sharing import ConnectionChange
from rest_tools.sharing.auth import KEY_LOCATIONS, OPTIONS_BY_KIND
from rwx.openapi import Document

_KINDS = {"none": "None", "bearer": "Bearer token", "api-key": "API key", "basic": "Basic", "oauth": "OAuth"}
_REQUIRED = {"api-key": "api_key_name", "oauth": "client_id"}


class ConnectionForm(FirstTermsForm):
    name = text_field("Name", "It begins the name of each tool.", required=True)
    server = text_field(
        "Server",
        "Callers fill in parameters, never the host.",
        example="https://api.example.com",
        required=True,
    )
    allow_private_network = private_network_switch()

    auth = Cards({kind: (title, "") for kind, title in _KINDS.items()}, label="Authentication")
    api_key_name = text_field("The key's header or parameter", example="X-API-Key")
    api_key_in = forms.ChoiceField(
        label="It goes in", choices=[(each, f"The {each}") for each in KEY_LOCATIONS], required=False
    )
    username = text_field("User name", "Empty: the secret is the user name, as some APIs want it.")
    oauth = forms.ChoiceField(label="Flow", required=False)
    client_id = text_field("Client id")
    scopes = text_field("Scopes", "Empty: the narrowest that these operations need.")
    allow_new_issuer = switch("Let a new version of the document name another issuer of tokens")
    secret = secret_field("Secret", "The token, key, password or client secret. It is never shown again.")
    secret_name = text_field(
        "The secret's name on this node", "To use a secret that is set already, give only its name."
    )

    auth_prefix = text_field("Prefix of the token or key", example="Token")
    fixed = code_field("Fixed parameters", "NAME=VALUE, one a line. Callers cannot change them.")
    headers = code_field("Fixed headers", "NAME=VALUE, one a line. Never a credential.")

    allow_remote_execution = remote_execution_switch()
    allow_side_effects = switch("Let these operations change data")

    def __init__(self, *arguments: Any, document: Document, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.flows = [
            (
                f"{flow} {scheme.name}",
                f"{'I sign in' if flow == AUTHORIZATION_CODE else 'As a client'} ({scheme.name})",
            )
            for scheme in document.security_schemes.values()
            for flow, key in FLOWS.items()
            if key in scheme.flows
        ]
        self.fields["oauth"] = forms.ChoiceField(label="Flow", choices=self.flows, required=False)
        if not self.flows:
            cards = {kind: (title, "") for kind, title in _KINDS.items() if kind != "oauth"}
            self.fields["auth"] = Cards(cards, label="Authentication")

    def clean_secret_name(self) -> str:
        return clean_secret_name(self, "secret_name")

    def clean_fixed(self) -> dict[str, str]:
        return _pairs(self.cleaned_data["fixed"])

    def clean_headers(self) -> dict[str, str]:
        return _pairs(self.cleaned_data["headers"])

    def clean(self) -> dict[str, Any]:
        given = super().clean()
        kind = given.get("auth", "none")
        if kind in _REQUIRED and not given.get(_REQUIRED[kind]):
            self.add_error(_REQUIRED[kind], "This kind of authentication needs it.")
        if kind == "none" or self.has_error("secret_name") or self.has_error("secret"):
            return given
        name, value = given["secret_name"], given["secret"]
        if not name and (value or kind != "oauth"):
            self.add_error("secret_name", "Give the secret a name.")
        elif not value and kind != "oauth" and given.get("mode") != "manual" and not is_set(name):
            self.add_error("secret", "Give the secret, or choose Manual below and set it later.")
        return given

    def change(self, server: str, kept: Connection) -> ConnectionChange:
        """What the form showed of `kept` and no longer holds is dropped."""
        given = self.cleaned_data
        return ConnectionChange(
            server,
            given["allow_remote_execution"],
            given["allow_private_network"],
            allow_new_issuer=given["allow_new_issuer"],
            auth=self._auth(),
            headers=given["headers"],
            fixed=given["fixed"],
            drop=sorted({*kept.fixed, *kept.headers} - {*given["fixed"], *given["headers"]}),
        )

    def _auth(self) -> Auth:
        given = self.cleaned_data
        flow, _, scheme = given["oauth"].partition(" ")
        name = given["secret_name"]
        is_user_name = given["auth"] == "basic" and not given["username"]
        options: dict[str, Any] = given | {
            "secret_env": "" if is_user_name else name,
            "username_env": name if is_user_name else "",
            # A public OAuth client has no secret.
            "client_secret_env": name if given["secret"] or (name and is_set(name)) else "",
            "oauth_flow": flow,
            "oauth_scheme": scheme,
            "scopes": given["scopes"].split(),
        }
        return Auth(
            given["auth"], **{each: options[each] for each in OPTIONS_BY_KIND[given["auth"]] & set(options)}
        )


def as_fields(connection: Connection) -> dict[str, Any]:
    """A connection as the form shows it."""
    auth = connection.auth
    fields = vars(auth) | {
        "server": connection.server,
        "allow_private_network": connection.allow_private_network,
        "allow_remote_execution": connection.allow_remote_execution,
        "auth": auth.kind,
        "oauth": f"{auth.oauth_flow} {auth.oauth_scheme}",
        "scopes": " ".join(auth.scopes),
        "secret_name": auth.username_env or auth.secret_env or auth.client_secret_env,
        "fixed": "\n".join(f"{name}={value}" for name, value in connection.fixed.items()),
        "headers": "\n".join(f"{name}={value}" for name, value in connection.headers.items()),
    }
    return {name: value for name, value in fields.items() if value}


def _pairs(text: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, equals, value = (part.strip() for part in line.partition("="))
        if line.strip() and not (name and equals):
            raise forms.ValidationError(f"Line {number} is not of the form NAME=VALUE.")
        if name and pairs.setdefault(name, value) != value:
            raise forms.ValidationError(f"{name} is given twice, with different values.")
    return pairs
