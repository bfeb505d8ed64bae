"""Signing in to a service."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.backends.mcp.review import endpoint_for_sign_in
from autopilot.doors.api.backends import ListMcpTools
from autopilot.doors.api.base import OwnerView, StrictSerializer
from autopilot.doors.api.plans import SetupView
from autopilot.doors.api.shapes import FLAG, TEXT, list_of, maybe, shape
from autopilot.services.oauth.sign_in import authorize, finish_sign_in

SIGN_IN = shape(api=TEXT, signed_in=FLAG, scopes=list_of(TEXT), url=maybe(TEXT))


class BeginSignIn(StrictSerializer):
    redirect_uri = serializers.CharField(
        required=False, help_text="Where the issuer sends the browser, if the flow needs one."
    )


class BeginMcpSignIn(BeginSignIn, ListMcpTools):
    """With the settings under which its tools will be listed and shared, or only the name of one that is."""


class FinishSignIn(StrictSerializer):
    address = serializers.CharField(help_text="Where the browser ended up.")


class AuthorizeMcp(SetupView):
    @extend_schema(operation_id="beginMcpSignIn", request=BeginMcpSignIn, responses={200: SIGN_IN})
    def post(self, request: Request) -> Response:
        """Begin to sign in to an MCP server: send a browser to `url`. Other flows sign in at once."""
        asked = self.settings_from(BeginMcpSignIn)
        endpoint = endpoint_for_sign_in(asked["name"], asked, by=self.actor)
        return Response(authorize(endpoint, asked.get("redirect_uri", ""), by=self.actor).as_json())


class SignIns(OwnerView):
    @extend_schema(operation_id="finishSignIn", request=FinishSignIn, responses={200: SIGN_IN})
    def post(self, request: Request) -> Response:
        """Finish an OAuth sign-in with the address at which the browser ended up."""
        return Response(finish_sign_in(self.validated(FinishSignIn)["address"], by=self.actor).as_json())


class McpSignIns(SignIns):
    @extend_schema(operation_id="finishMcpSignIn", request=FinishSignIn, responses={200: SIGN_IN})
    def post(self, request: Request) -> Response:
        """Finish an OAuth sign-in with the address at which the browser ended up."""
        return super().post(request)
