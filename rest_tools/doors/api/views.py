from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.doors.api.base import OwnerView
from autopilot.doors.api.plans import Planned, SetupView
from autopilot.doors.api.shapes import REMOVED, SHARED, planned
from autopilot.doors.api.sign_ins import SIGN_IN, BeginSignIn
from autopilot.services.oauth.sign_in import authorize, endpoint_to_sign_in
from autopilot.setup.services import remove_tools
from rest_tools.apis import choose_rest_tools, remove_document
from rest_tools.corrections import set_letters, set_letters_where
from rest_tools.documents.importing import change_overlays, import_address, import_document
from rest_tools.documents.report import document_as_json
from rest_tools.documents.store import find_document
from rest_tools.doors.api import bodies, shapes
from rest_tools.labels import FILTER_OPTIONS, filter_in, labels_for, overview_with_upgrades
from rest_tools.sharing import Selection, share
from rwx.openapi import MAX_DOCUMENT_BYTES


class Documents(OwnerView):
    max_body_bytes = MAX_DOCUMENT_BYTES * 3 // 2  # Room for the escapes that make it a JSON string.

    @extend_schema(
        operation_id="importDocument", request=bodies.ImportDocument, responses={200: shapes.DOCUMENT}
    )
    def post(self, request: Request) -> Response:
        """Import an OpenAPI document, and list its operations."""
        asked = self.validated(bodies.ImportDocument)
        if "url" in asked:
            stored = import_address(asked["url"], asked, by=self.actor)
        elif "hash" in asked:
            stored = change_overlays(find_document(asked["hash"]), asked, by=self.actor)
        else:
            data = asked["zip"] if "zip" in asked else asked["text"].encode()
            stored = import_document(data, asked, by=self.actor)
        return Response(document_as_json(stored))


class OneDocument(OwnerView):
    @extend_schema(operation_id="getDocument", responses={200: shapes.DOCUMENT})
    def get(self, request: Request, hash: str) -> Response:
        """List the operations of an imported document."""
        return Response(document_as_json(find_document(hash)))

    @extend_schema(operation_id="removeDocument", responses={204: None})
    def delete(self, request: Request, hash: str) -> Response:
        """Forget a document that no tool uses."""
        remove_document(find_document(hash), by=self.actor)
        return Response(status=204)


class Share(SetupView):
    @extend_schema(operation_id="shareOperations", request=bodies.ShareOperations, responses={200: SHARED})
    def post(self, request: Request, hash: str) -> Response:
        """Share operations as tools."""
        asked = self.settings_from(bodies.ShareOperations)
        return self.applied(share(find_document(hash), Selection.of(asked), asked, by=self.actor), asked)


class Apis(OwnerView):
    @extend_schema(operation_id="listApis", responses={200: shapes.OVERVIEW})
    def get(self, request: Request) -> Response:
        """The connected APIs with their tools, and the imported documents."""
        return Response(overview_with_upgrades())


class OneApi(SetupView):
    @extend_schema(operation_id="removeApi", parameters=[Planned], responses={200: REMOVED})
    def delete(self, request: Request, name: str) -> Response:
        """Disconnect an API, or remove one tool."""
        return self.applied(remove_tools(choose_rest_tools(name), by=self.actor))


class Labels(SetupView):
    @extend_schema(
        operation_id="listLabels", parameters=[bodies.LetterFilter], responses={200: shapes.LABELS}
    )
    def get(self, request: Request, name: str) -> Response:
        """The letters of an API, a tool or a document's hash, the doubtful ones first."""
        known = {
            each.name: request.query_params[each.name]
            for each in FILTER_OPTIONS
            if each.name in request.query_params
        }
        where = filter_in(self.validated(bodies.LetterFilter, known))
        return Response({"operations": [row.as_json() for row in labels_for(name, where)]})

    @extend_schema(
        operation_id="setLabels", request=bodies.SetLetters, responses={200: planned(shapes.DECIDED)}
    )
    def patch(self, request: Request, name: str) -> Response:
        """Confirm or correct letters."""
        asked = self.validated(bodies.SetLetters)
        if "where" in asked:
            where = filter_in(asked["where"])
            return self.applied(set_letters_where(name, where, asked["letter"], by=self.actor), asked)
        return self.applied(set_letters(name, asked["letters"], by=self.actor), asked)


class Authorize(OwnerView):
    @extend_schema(operation_id="beginSignIn", request=BeginSignIn, responses={200: SIGN_IN})
    def post(self, request: Request, name: str) -> Response:
        """Begin an OAuth sign-in: send a browser to `url`. Where none is needed, this signs in at once."""
        asked, endpoint = self.validated(BeginSignIn), endpoint_to_sign_in(choose_rest_tools(name).tools)
        return Response(authorize(endpoint, asked.get("redirect_uri", ""), by=self.actor).as_json())
