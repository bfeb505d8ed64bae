"""What the routes take. Fields are named as the command's options are."""

from dataclasses import fields
from typing import Any, TypeVar

from rest_framework import serializers

from autopilot.access.policies import PolicyChange
from autopilot.doors.api.base import StrictSerializer
from autopilot.doors.api.policies import PolicyFields
from autopilot.net.addresses import MAX_CA_BYTES
from rest_tools.oauth.client import FLOWS
from rest_tools.sharing import Auth, ConnectionChange, Selection, ShareRequest
from rest_tools.sharing.auth import KEY_LOCATIONS, OPTIONS_BY_KIND
from rwx.verdict import LETTERS

Part = TypeVar("Part", Auth, ConnectionChange, PolicyChange, Selection)


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(required=False, help_text=help_text)


def _flag(help_text: str | None = None) -> serializers.BooleanField:
    return serializers.BooleanField(required=False, help_text=help_text)


def _texts(help_text: str | None = None) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


def _pairs(help_text: str) -> serializers.DictField:
    value = serializers.CharField(allow_blank=True, trim_whitespace=False)
    return serializers.DictField(child=value, required=False, help_text=help_text)


class Network(StrictSerializer):
    allow_private_network = _flag()
    ca_pem = serializers.CharField(
        required=False, max_length=MAX_CA_BYTES, help_text="A certificate to trust."
    )


class ImportDocument(Network):
    url = _text("The address of the document, or of the API.")
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="The document itself.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("url" in attrs) == ("text" in attrs):
            raise serializers.ValidationError("Give either url or text.")
        return attrs


class ShareOperations(Network, PolicyFields):
    """A field that is left out keeps its setting."""

    operations = _texts('Each an operationId or "METHOD /path".')
    all = _flag()
    shared = _flag("The operations that are shared already.")
    tags = _texts()
    letters = serializers.ListField(child=serializers.ChoiceField(LETTERS), required=False)
    exclude = _texts("Operations or tags.")
    name = _text()
    dry_run = _flag()
    server = _text()
    allow_remote_execution = _flag()
    allow_side_effects = _flag()

    auth = serializers.ChoiceField(list(OPTIONS_BY_KIND), required=False, source="kind")
    secret_env = _text("The name of a secret, never its value.")
    auth_prefix = _text()
    api_key_name = _text()
    api_key_in = serializers.ChoiceField(KEY_LOCATIONS, required=False)
    username = _text()
    username_env = _text()
    oauth_scheme = _text()
    oauth_flow = serializers.ChoiceField(list(FLOWS), required=False)
    client_id = _text()
    client_secret_env = _text()
    scopes = _texts()
    authorize_params = _pairs("Added to the sign-in address.")
    allow_new_issuer = _flag()

    secret_headers = _pairs("Further keys: the name of a secret for each header.")
    secret_queries = _pairs("Further keys: the name of a secret for each query parameter.")
    headers = _pairs("Fixed headers.")
    fixed = _pairs("Parameters filled for every caller.")
    pass_headers = _texts()
    drop = _texts("Kept fixed values, headers and further keys to do without.")


class SetLetters(StrictSerializer):
    letters = serializers.DictField(
        child=serializers.ChoiceField(LETTERS, allow_null=True),
        allow_empty=False,
        help_text="For each operation its right letter, or null to confirm the one it has.",
    )


class BeginSignIn(StrictSerializer):
    redirect_uri = _text("Where the issuer sends the browser. Not for client credentials.")


class FinishSignIn(StrictSerializer):
    address = serializers.CharField(help_text="Where the browser ended up.")


def share_request(asked: dict[str, Any]) -> ShareRequest:
    return ShareRequest(
        _part(Selection, asked),
        asked.get("name", ""),
        _part(ConnectionChange, asked | {"auth": _part(Auth, asked)}),
        asked.get("allow_side_effects", False),
        _part(PolicyChange, asked),
    )


def _part(kind: type[Part], asked: dict[str, Any]) -> Part:
    return kind(**{each.name: asked[each.name] for each in fields(kind) if each.name in asked})
