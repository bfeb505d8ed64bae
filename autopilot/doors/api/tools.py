"""The tools that are open to the caller."""

import json
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.capabilities import find_open_capability
from autopilot.access.grants import open_to
from autopilot.doors.api import shapes
from autopilot.doors.api.base import CallerView
from autopilot.models import Capability


class Tools(CallerView):
    @extend_schema(operation_id="listTools", responses={200: shapes.shape(tools=shapes.list_of(shapes.TOOL))})
    def get(self, request: Request) -> Response:
        """Those that the caller needs no further grant for."""
        return Response({"tools": [_tool_as_json(each) for each in open_to(self.caller).for_listing()]})


class OneTool(CallerView):
    @extend_schema(operation_id="getTool", responses={200: shapes.TOOL_IN_FULL})
    def get(self, request: Request, name: str) -> Response:
        """With its input schema and signed descriptor."""
        capability = find_open_capability(name, self.caller)
        revision = capability.revision
        return Response(
            {
                **_tool_as_json(capability),
                "description": revision.description,
                "input_schema": json.loads(revision.input_schema),
                "descriptor": revision.descriptor,
            }
        )


def _tool_as_json(capability: Capability) -> dict[str, Any]:
    revision = capability.revision
    return {
        "id": capability.id,
        "name": capability.tool,
        "summary": revision.summary,
        "letter": revision.letter,
    }
