"""The form that connects a service of any kind, or changes how it is reached."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from autopilot.access.selection import tools_of
from autopilot.doors.console.forms import Cards, EditForm, secret_field, text_field
from autopilot.doors.console.health import health
from autopilot.doors.console.options import agreed, field_for
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.provide.auth_fields import SECRET_OPTIONS, auth_from, with_one_secret
from autopilot.doors.console.secrets import clean_secret_name, is_set
from autopilot.doors.console.services import show_shared
from autopilot.doors.console.terms import AUDIENCES, MODES, hide_members_if_alone, terms_fields, terms_from
from autopilot.errors import Conflict, Invalid
from autopilot.lookup import is_name
from autopilot.models import Audience, Capability, Mode, Service
from autopilot.net import is_local, origin_of
from autopilot.options import Option, Settings, only
from autopilot.services.auth_options import AUTH_OPTIONS, OPTIONS_BY_KIND
from autopilot.services.secrets import checked_secret, free_secret_name
from autopilot.services.upgrades import upgraded
from autopilot.setup.kinds import kind_of, servers_of
from autopilot.setup.plans import Action

AUTH_KINDS = {
    "none": "None",
    "bearer": "Bearer token",
    "api-key": "API key",
    "basic": "Basic",
    "oauth": "OAuth",
    "login": "Login",
}
_AUTH_OPTIONS = {each.name for each in AUTH_OPTIONS}
_RARE_OPTIONS = (
    *("oauth_scheme", "authorize_params", "issuer", "authorization_url", "token_url", "token_params"),
    *("client_auth", "token_lifetime", "password_env"),
)


class ServiceForm(EditForm):
    """It has a field for each option. Those that no template places stand under "More settings"."""

    options: Sequence[Option]
    address = "url"
    placed: Sequence[str] = ()
    auth_kinds: Sequence[str] = ("none", "bearer", "api-key", "basic")

    name = text_field("Name", "It begins the name of each tool.", required=True)
    secret = secret_field("Secret", "The token, key, password or client secret. It is never shown again.")
    secret_name = text_field(
        "The secret's name on this node",
        "Empty: a new name. To use a secret that is set, give only its name.",
    )
    password = secret_field(
        "Password", "With the user name: for OAuth's password flow, or a login by HTTP Basic."
    )
    mode = Cards(MODES, label="When a request comes", initial="reads", required=False)
    audience = Cards(AUDIENCES, label="Who can use it", initial="account", required=False)

    def __init__(
        self,
        *arguments: Any,
        service: Service | None,
        tools: Sequence[Capability] = (),
        first: Settings,
        **more: Any,
    ) -> None:
        """It shows what these tools of the service have, or else the service itself, laid over `first`."""
        self.service, initial = service, with_one_secret(first, self.options)
        if service:
            stored = [each.revision.config for each in tools] or [service.settings]
            settings = (kind_of(service.kind).settings(upgraded(service.kind, each)) for each in stored)
            initial = agreed(initial | with_one_secret(each, self.options) for each in settings) | {
                "name": service.name
            }
            # New tools must not start from looser terms than those that the owner has set.
            terms = {"mode": Mode.ASK.value, "audience": Audience.GRANTS.value} | terms_fields(
                tools_of(service.name)
            )
            initial |= {name: terms[name] for name in ("mode", "audience")}
        super().__init__(
            *arguments, initial=initial | ({} if service else {"name": first.get("name")}), **more
        )
        self.fields |= {
            each.name: field_for(each) for each in self.options if each.name not in SECRET_OPTIONS
        }
        self.fields["auth"] = Cards(
            {kind: (AUTH_KINDS[kind], "") for kind in self.auth_kinds}, label="Authentication", required=False
        )
        hide_members_if_alone(self)

    @property
    def address_field(self) -> forms.BoundField:
        return self[self.address]

    @property
    def auth_fields(self) -> list[tuple[forms.BoundField, str]]:
        return self._with_kinds(_AUTH_OPTIONS - {"auth", *_RARE_OPTIONS})

    @property
    def rare_auth_fields(self) -> list[tuple[forms.BoundField, str]]:
        return self._with_kinds(_RARE_OPTIONS)

    @property
    def has_rare_auth(self) -> bool:
        return any(each.errors or each.value() for each, _ in self.rare_auth_fields)

    @property
    def other_fields(self) -> list[forms.BoundField]:
        placed = {
            *_AUTH_OPTIONS,
            *self.placed,
            self.address,
            "allow_private_network",
            "allow_remote_execution",
            "per_person",
        }
        return [self[each.name] for each in self.options if each.name not in placed]

    @property
    def has_others(self) -> bool:
        return any(
            each.errors or (each.value() and each.widget_type == "textarea") for each in self.other_fields
        )

    @property
    def is_edit(self) -> bool:
        return self.service is not None and self.cleaned_data.get("name") == self.service.name

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if tools_of(name) and not (self.service and name == self.service.name):
            raise forms.ValidationError(
                f"{name} is connected already. Choose another name, or use Add or change on its page."
            )
        return name

    def clean_secret_name(self) -> str:
        return clean_secret_name(self, "secret_name")

    def clean_username_env(self) -> str:
        return clean_secret_name(self, "username_env")

    def clean_password_env(self) -> str:
        return clean_secret_name(self, "password_env")

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        try:
            if (url := given.get(self.address)) and not (is_local(url) or given["allow_remote_execution"]):
                self.add_error(
                    "allow_remote_execution", f"{origin_of(url)} is off this computer, so sharing needs this."
                )
        except Invalid as error:
            self.add_error(self.address, error.message)
        if self.address in given and not (given[self.address] or self.is_edit):
            self.add_error(self.address, "Say where it is.")
        return given

    def change(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The settings, and the secret to store with them. Of a connected service, only what was edited."""
        typed, secrets = dict(self.cleaned_data), {}
        names = {each.name for each in self.options}
        edited = set(self.edited()) if self.is_edit else names
        if typed["secret"] and typed["auth"] != "none":
            typed["secret_name"] = self._name_for_secret("secret_name", "SECRET")
            secrets[typed["secret_name"]] = checked_secret(typed["secret_name"], typed["secret"])
        if typed["password"] and "password_env" in OPTIONS_BY_KIND.get(typed["auth"], ()):
            typed["password_env"] = self._name_for_secret("password_env", "PASSWORD")
            secrets[typed["password_env"]] = checked_secret(typed["password_env"], typed["password"])
        if typed != self.cleaned_data or edited & {*_AUTH_OPTIONS, "secret_name", "per_person"}:
            edited |= _AUTH_OPTIONS
            auth = auth_from(typed, self.initial.get("secret_name"), may_lack_token=self.address == "url")
            typed = {name: value for name, value in typed.items() if name not in _AUTH_OPTIONS} | auth
        given = {name: typed.get(name) for name in edited & names} | {"unset": sorted(edited & names)}
        first_terms = terms_from({name: typed[name] for name in ("mode", "audience")})
        return only(given, self.options) | {
            "name": typed["name"],
            "unset": given["unset"],
            "first_terms": first_terms,
        }, secrets

    def _with_kinds(self, names: Collection[str]) -> list[tuple[forms.BoundField, str]]:
        """Each field with the kinds of authentication that it goes with."""
        return [
            (self[name], " ".join(kind for kind, takes in OPTIONS_BY_KIND.items() if name in takes))
            for name in self.fields
            if name in names
        ]

    def _name_for_secret(self, field: str, stem: str) -> str:
        """A typed key replaces only this service's own, and only while that stays with its server."""
        service, name, url = (self.cleaned_data[each] for each in ("name", field, self.address))
        if not name:
            return free_secret_name(service, stem)
        stays = self.service and all(
            origin_of(each) == origin_of(url or each) for each in servers_of(self.service)
        )
        if not is_set(name) or (self.is_edit and stays and health().secrets.get(name) == [service]):
            return str(name)
        if name != self.initial.get(field):
            raise Conflict(
                f"The secret {name} is set already. Give another name, or no secret to use that one."
            )
        return free_secret_name(service, stem)


def service_to_edit(name: str, kind: str) -> Service | None:
    return Service.objects.filter(name=name, kind=kind).first() if is_name(name) else None


def share_from(request: HttpRequest, action: Action, secrets: dict[str, str]) -> HttpResponse:
    return show_shared(
        request, carry_out(request, replace(action, secrets=secrets), "Share this?", request.path)
    )
