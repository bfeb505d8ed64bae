"""The API's own OpenAPI document."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.doors.api import shapes
from autopilot.doors.api.base import BearerToken, CallerView


class _BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


def add_error_answers(result: dict[str, Any], **_context: Any) -> dict[str, Any]:
    """A hook of the generator: every route fails in the same shape."""
    failure = {"description": "A failure.", "content": {"application/json": {"schema": shapes.ERROR}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            operation["responses"]["default"] = failure
    return result


class Document(CallerView):
    @extend_schema(operation_id="getOpenApiDocument", responses={200: {"type": "object"}})
    def get(self, request: Request) -> Response:
        """This document."""
        return Response(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]
