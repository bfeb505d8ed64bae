"""What the routes take. Fields are named as the command's options are."""

from typing import Any

from rest_framework import serializers

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.doors.api.base import StrictSerializer
from autopilot.doors.api.plans import Planned, fields_for, texts
from autopilot.services.connection import NETWORK_OPTIONS
from rest_tools.labels import UNSET
from rest_tools.sharing.selection import SELECTION_OPTIONS
from rest_tools.sharing.settings import REST_OPTIONS
from rwx.verdict import LETTERS


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(required=False, help_text=help_text)


class ImportDocument(fields_for(NETWORK_OPTIONS, unsettable=False)):  # type: ignore[misc]
    url = _text("The address of the document, or of the API.")
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="The document itself.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("url" in attrs) == ("text" in attrs):
            raise serializers.ValidationError("Give either url or text.")
        return attrs


class ShareOperations(Planned, fields_for([*SELECTION_OPTIONS, *REST_OPTIONS, *TERMS_OPTIONS])):  # type: ignore[misc]
    """A field that is left out keeps its setting."""

    operations = texts('Each an operationId or "METHOD /path".')
    tags = texts()
    letters = serializers.ListField(child=serializers.ChoiceField(LETTERS), required=False)


class SetLetters(Planned):
    letters = serializers.DictField(
        child=serializers.ChoiceField([*LETTERS, UNSET], allow_null=True),
        allow_empty=False,
        help_text="For each operation its right letter, null to confirm the one it has, or unset.",
    )


class BeginSignIn(StrictSerializer):
    redirect_uri = _text("Where the issuer sends the browser. Not for client credentials.")


class FinishSignIn(StrictSerializer):
    address = serializers.CharField(help_text="Where the browser ended up.")
