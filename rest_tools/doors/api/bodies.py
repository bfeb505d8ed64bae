"""What the routes take. Fields are named as the command's options are."""

import base64
from typing import Any

from rest_framework import serializers

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.doors.api.base import StrictSerializer
from autopilot.doors.api.plans import Planned, fields_for, texts
from rest_tools.corrections import UNSET
from rest_tools.documents.importing import IMPORT_OPTIONS
from rest_tools.documents.provenance import read_overlays
from rest_tools.labels import FILTER_OPTIONS
from rest_tools.sharing.selection import SELECTION_OPTIONS
from rest_tools.sharing.settings import REST_OPTIONS
from rwx.openapi.overlays import Overlay
from rwx.verdict import LETTERS


def _text(help_text: str | None = None) -> serializers.CharField:
    return serializers.CharField(required=False, help_text=help_text)


class OverlayFile(StrictSerializer):
    name = serializers.CharField(help_text="Such as fixes.yaml.")
    text = serializers.CharField(trim_whitespace=False, help_text="An OpenAPI Overlay, as JSON or YAML.")


class ImportDocument(fields_for(IMPORT_OPTIONS, unsettable=False)):  # type: ignore[misc]
    url = _text("The address of the document, or of the API.")
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="The document itself.")
    zip = _text("A ZIP of a document in several files, in Base64.")
    hash = _text("An imported document, to add overlays to or take them off.")
    overlays = OverlayFile(many=True, required=False, help_text="By default those of the latest version.")

    def validate_zip(self, text: str) -> bytes:
        try:
            return base64.b64decode("".join(text.split()), validate=True)
        except ValueError:
            raise serializers.ValidationError("It is not Base64.") from None

    def validate_overlays(self, files: list[dict[str, str]]) -> list[Overlay]:
        return read_overlays((each["name"], each["text"].encode()) for each in files)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs.keys() & {"url", "text", "zip", "hash"}) != 1:
            raise serializers.ValidationError("Give either url or text, or else zip or hash.")
        return attrs


class ShareOperations(Planned, fields_for([*SELECTION_OPTIONS, *REST_OPTIONS, *TERMS_OPTIONS])):  # type: ignore[misc]
    """A field that is left out keeps its setting."""

    operations = texts('Each an operationId or "METHOD /path".')
    tags = texts()
    letters = serializers.ListField(child=serializers.ChoiceField(LETTERS), required=False)


class LetterFilter(fields_for(FILTER_OPTIONS, unsettable=False)):  # type: ignore[misc]
    """The fields narrow one another."""


class SetLetters(Planned):
    """Give `letters`, or `where` and `letter`."""

    where = LetterFilter(required=False)
    letter = serializers.ChoiceField(
        [*LETTERS, UNSET], allow_null=True, required=False, help_text="For all that fit. Null confirms them."
    )
    letters = serializers.DictField(
        child=serializers.ChoiceField([*LETTERS, UNSET], allow_null=True),
        allow_empty=False,
        required=False,
        help_text="For each operation its right letter, null to confirm the one it has, or unset.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs.keys() & {"letters", "where", "letter"} not in ({"letters"}, {"where", "letter"}):
            raise serializers.ValidationError("Give letters, or else where and letter.")
        return attrs
