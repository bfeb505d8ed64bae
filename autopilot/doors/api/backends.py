"""The owner's routes for models, and for MCP servers on HTTP. None of them can start a program."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.backends.inference import sharing as models
from autopilot.backends.inference.model import MODEL_OPTIONS
from autopilot.backends.mcp.review import list_mcp_tools
from autopilot.backends.mcp.server import HTTP_OPTIONS
from autopilot.backends.mcp.sharing import CHOICE_OPTIONS, add_mcp
from autopilot.doors.api.base import StrictSerializer
from autopilot.doors.api.plans import Planned, SetupView, fields_for, texts
from autopilot.doors.api.shapes import ANY, FLAG, LETTER, SHARED, TEXT, list_of, maybe, one_of, shape
from autopilot.models.capabilities import LETTERS

_LISTED_TOOL = shape(
    name=TEXT,
    status=one_of(["available", "shared", "changed", "gone", "stopped"]),
    description=maybe(TEXT),
    input_schema=ANY,
    fingerprint=maybe(TEXT),
    claimed_letter=maybe(LETTER),
    shareable=FLAG,
    reason=maybe(TEXT),
    shared=maybe(shape(id=TEXT, tool=TEXT, letter=LETTER, description=TEXT, input_schema=ANY)),
)


class _Named(StrictSerializer):
    name = serializers.CharField(help_text="Your name for it, which prefixes its tools.")


class ListMcpTools(_Named, fields_for(HTTP_OPTIONS)):  # type: ignore[misc]
    """With only a name, the server that it has already."""


class AddMcpServer(_Named, Planned, fields_for([*HTTP_OPTIONS, *CHOICE_OPTIONS, *TERMS_OPTIONS])):  # type: ignore[misc]
    """A field that is left out keeps its setting."""

    tools = texts()
    letters = serializers.DictField(
        child=serializers.ChoiceField(LETTERS), required=False, help_text="By tool. The default is x."
    )
    fingerprints = serializers.DictField(
        child=serializers.CharField(),
        required=False,
        help_text="By tool, from the listing: one that has changed since is refused.",
    )


class AddModel(_Named, Planned, fields_for([*MODEL_OPTIONS, models.LETTER, *TERMS_OPTIONS])):  # type: ignore[misc]
    """A field that is left out keeps its setting."""


class McpListings(SetupView):
    @extend_schema(
        operation_id="listMcpTools",
        request=ListMcpTools,
        responses={200: shape(name=TEXT, tools=list_of(_LISTED_TOOL))},
    )
    def post(self, request: Request) -> Response:
        """Ask an MCP server for its tools. Nothing is changed."""
        asked = self.settings_from(ListMcpTools)
        return Response(list_mcp_tools(asked["name"], asked, by=self.actor).as_json())


class McpServers(SetupView):
    @extend_schema(operation_id="addMcpServer", request=AddMcpServer, responses={200: SHARED})
    def post(self, request: Request) -> Response:
        """Share tools of an MCP server."""
        asked = self.settings_from(AddMcpServer)
        return self.applied(
            add_mcp(list_mcp_tools(asked["name"], asked, by=self.actor), asked, by=self.actor), asked
        )


class Models(SetupView):
    @extend_schema(operation_id="addModel", request=AddModel, responses={200: SHARED})
    def post(self, request: Request) -> Response:
        """Share a chat model behind an OpenAI-compatible endpoint."""
        asked = self.settings_from(AddModel)
        return self.applied(models.add_model(asked["name"], asked, by=self.actor), asked)
