"""The owner's routes for the node as a whole: its settings, and its set-up file."""

import base64

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.doors.api.base import OwnerView, StrictSerializer
from autopilot.doors.api.plans import Planned, SetupView, fields_for
from autopilot.doors.api.shapes import LETTER, NUMBER, TEXT, list_of, maybe, planned, shape
from autopilot.errors import Invalid
from autopilot.invocations import links, notifications, retention
from autopilot.models.capabilities import LETTERS
from autopilot.options import Settings
from autopilot.people.actors import Actor
from autopilot.people.node import node_card, rename_node
from autopilot.setup.applying import PRUNE, apply_setup
from autopilot.setup.exporting import SETUP_FILE, export_setup
from autopilot.store import write
from autopilot.text import shorten
from rwx.openapi import MAX_DOCUMENT_BYTES

_NODE = {
    200: shape(
        id=TEXT,
        name=TEXT,
        retention_days=maybe(NUMBER),
        archive_days=maybe(NUMBER),
        notifications=maybe(shape(origin=TEXT, format=TEXT, failure=maybe(shape(at=TEXT, message=TEXT)))),
        decision_links=maybe(LETTER),
    )
}
_FILES = {"type": "object", "additionalProperties": TEXT}


class Notifications(StrictSerializer):
    url = serializers.CharField(write_only=True)
    format = serializers.ChoiceField(notifications.FORMATS, required=False)
    allow_private_network = serializers.BooleanField(required=False)


class NodeSettings(StrictSerializer):
    """A field that is left out keeps its setting."""

    name = serializers.CharField(required=False)
    retention_days = serializers.IntegerField(required=False, allow_null=True, help_text="Null is for ever.")
    archive_days = serializers.IntegerField(
        required=False, allow_null=True, help_text=f"{retention.ARCHIVE.help} Null is never."
    )
    notifications = Notifications(required=False, allow_null=True, help_text="Null is off.")
    decision_links = serializers.ChoiceField(
        LETTERS,
        required=False,
        allow_null=True,
        help_text=f"For calls up to this letter; null is off. {links.WARNING}",
    )


class Setup(Planned, fields_for([PRUNE], unsettable=False)):  # type: ignore[misc]
    text = serializers.CharField(trim_whitespace=False, help_text="The set-up file.")
    documents = serializers.DictField(
        child=serializers.CharField(), default=dict, help_text="By path, in base64."
    )


def change_notifications(asked: Settings, by: Actor) -> None:
    if asked.get("notifications"):
        notifications.set_webhook(**asked["notifications"], by=by)
    elif "notifications" in asked:
        notifications.remove_webhook(by=by)
    if "decision_links" in asked:
        notifications.set_decision_links(asked["decision_links"], by=by)


class ThisNode(OwnerView):
    @extend_schema(operation_id="getNode", responses=_NODE)
    def get(self, request: Request) -> Response:
        """Its name, how long it keeps contents and records, and where its notifications go."""
        card = node_card()
        return Response(
            {
                "id": card.keys.id,
                "name": card.name,
                **retention.periods(),
                "notifications": notifications.notifications_as_json(self.caller),
                "decision_links": links.links_up_to(self.caller),
            }
        )

    @extend_schema(operation_id="changeNode", request=NodeSettings, responses=_NODE)
    def patch(self, request: Request) -> Response:
        """A shorter retention erases older inputs and outputs within a minute or so."""
        asked = self.validated(NodeSettings)
        with write():
            if "name" in asked:
                rename_node(asked["name"], by=self.actor)
            retention.set_periods(asked, by=self.actor)
            change_notifications(asked, self.actor)
        return self.get(request)


class SetupFiles(SetupView):
    max_body_bytes = MAX_DOCUMENT_BYTES * 3 // 2

    @extend_schema(
        operation_id="exportSetup", responses={200: shape(text=TEXT, documents=_FILES, notes=list_of(TEXT))}
    )
    def get(self, request: Request) -> Response:
        """The set-up file, and its documents in base64."""
        export = export_setup(by=self.actor)
        documents = {
            path: base64.b64encode(data).decode() for path, data in export.files.items() if "/" in path
        }
        return Response(
            {"text": export.files[SETUP_FILE].decode(), "documents": documents, "notes": export.notes}
        )

    @extend_schema(
        operation_id="applySetup", request=Setup, responses={200: planned(shape(needs=list_of(TEXT)))}
    )
    def post(self, request: Request) -> Response:
        """Make the node as the file says: all of it, or nothing. It cannot add or change a program."""
        asked = self.validated(Setup)

        def read(name: str) -> bytes:
            try:
                return (
                    asked["text"].encode()
                    if name == SETUP_FILE
                    else base64.b64decode(asked["documents"][name])
                )
            except (KeyError, ValueError):
                raise Invalid(f"documents lacks {shorten(name, 200)}, in base64.") from None

        return self.applied(
            apply_setup(SETUP_FILE, read, prune=asked.get("prune", False), by=self.actor), asked
        )
