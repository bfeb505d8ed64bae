"""The owner's routes for models, and for MCP servers on HTTP. None of them can start a program."""

from dataclasses import fields
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.policies import PolicyChange
from autopilot.backends.endpoint import Endpoint
from autopilot.backends.inference import ModelRequest, add_model
from autopilot.backends.inference.model import CAP_FIELDS
from autopilot.backends.mcp import McpRequest, McpServer, add_mcp, list_mcp_tools
from autopilot.doors.api.base import OwnerView, StrictSerializer
from autopilot.doors.api.policies import PolicyFields
from autopilot.doors.api.shapes import ANY, FLAG, LETTER, POLICY, TEXT, list_of, maybe, one_of, shape
from autopilot.models.capabilities import LETTERS
from autopilot.net.addresses import MAX_CA_BYTES
from autopilot.people.audit import LOCAL_API

_ADDED = shape(
    name=TEXT,
    capabilities=list_of(shape(**POLICY["properties"], operation=TEXT, status=TEXT)),
    skipped=list_of(shape(operation=TEXT, reason=TEXT)),
    needs=list_of(TEXT),
)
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


def _pairs(help_text: str) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(), required=False, help_text=help_text)


class _Server(StrictSerializer):
    name = serializers.CharField(help_text="Your name for it, which prefixes its tools.")
    url = serializers.CharField(required=False)
    allow_remote_execution = serializers.BooleanField(required=False)
    allow_private_network = serializers.BooleanField(required=False)
    ca_pem = serializers.CharField(
        required=False, max_length=MAX_CA_BYTES, help_text="A certificate to trust."
    )
    secret_env = serializers.CharField(
        required=False, help_text="The name of the secret to send as a bearer token."
    )
    secret_headers = _pairs("The name of a secret for each header.")
    secret_queries = _pairs("The name of a secret for each query parameter.")
    headers = _pairs("Fixed headers.")
    drop = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Kept secrets and headers to do without."
    )


class ListMcpTools(_Server):
    """With only a name, the server that it has already."""


class AddMcpServer(_Server, PolicyFields):
    """A field that is left out keeps its setting."""

    tools = serializers.ListField(child=serializers.CharField(), required=False)
    all = serializers.BooleanField(required=False, help_text="Every tool, but none that has changed.")
    letters = serializers.DictField(
        child=serializers.ChoiceField(LETTERS), required=False, help_text="By tool. The default is x."
    )
    trust_annotations = serializers.BooleanField(required=False)
    fingerprints = _pairs("By tool, from the listing: one that has changed since is refused.")
    keep_alive = serializers.FloatField(required=False)


class AddModel(_Server, PolicyFields):
    """A field that is left out keeps its setting."""

    model = serializers.CharField(required=False)
    max_tokens = serializers.IntegerField(required=False)
    max_input_chars = serializers.IntegerField(required=False)
    cap_field = serializers.ChoiceField(CAP_FIELDS, required=False)
    description = serializers.CharField(required=False)
    letter = serializers.ChoiceField(LETTERS, required=False)


class McpListings(OwnerView):
    @extend_schema(
        operation_id="listMcpTools",
        request=ListMcpTools,
        responses={200: shape(name=TEXT, tools=list_of(_LISTED_TOOL))},
    )
    def post(self, request: Request) -> Response:
        """Ask an MCP server for its tools. Nothing is changed."""
        asked = self.validated(ListMcpTools)
        listing = list_mcp_tools(asked["name"], _mcp_server(asked), by=LOCAL_API, drop=asked.get("drop", ()))
        return Response(listing.as_json())


class McpServers(OwnerView):
    @extend_schema(operation_id="addMcpServer", request=AddMcpServer, responses={200: _ADDED})
    def post(self, request: Request) -> Response:
        """Share tools of an MCP server."""
        asked = self.validated(AddMcpServer)
        parts = {"server": _mcp_server(asked), "policy": _part(PolicyChange, asked)}
        return Response(add_mcp(_part(McpRequest, asked | parts), by=LOCAL_API).as_json())


class Models(OwnerView):
    @extend_schema(operation_id="addModel", request=AddModel, responses={200: _ADDED})
    def post(self, request: Request) -> Response:
        """Share a chat model behind an OpenAI-compatible endpoint."""
        asked = self.validated(AddModel)
        parts = {"endpoint": _part(Endpoint, asked), "policy": _part(PolicyChange, asked)}
        return Response(add_model(_part(ModelRequest, asked | parts), by=LOCAL_API).as_json())


def _mcp_server(asked: dict[str, Any]) -> McpServer:
    return McpServer(_part(Endpoint, asked), keep_alive=asked.get("keep_alive"))


def _part(kind: Any, asked: dict[str, Any]) -> Any:
    return kind(**{each.name: asked[each.name] for each in fields(kind) if each.name in asked})
