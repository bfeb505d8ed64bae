"""A requester's routes: submit, follow and cancel."""

from functools import partial
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot import calls
from autopilot.access.contract import BINARY, MAX_INPUT_BYTES
from autopilot.doors.api import shapes
from autopilot.doors.api.base import CallerView, StrictSerializer
from autopilot.doors.api.long_polling import answer_when_finished, deliver
from autopilot.doors.api.plans import fields_for
from autopilot.doors.downloads import file_response
from autopilot.errors import Forbidden
from autopilot.invocations.history import HISTORY_FILTERS, find_calls
from autopilot.invocations.presenting import (
    advised_as_json,
    found_as_json,
    invocation_as_json,
    request_as_json,
)
from autopilot.invocations.reading import find_invocation, invocations_of
from autopilot.invocations.receipts import receipt_of
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.rights import may_decide
from autopilot.invocations.waiting import MAX_WAIT_SECONDS
from autopilot.models import State


class Wait(StrictSerializer):
    wait = serializers.FloatField(
        default=0, min_value=0, max_value=MAX_WAIT_SECONDS, help_text="Seconds to wait for the result."
    )


class Submission(Wait):
    capability = serializers.CharField(help_text="A tool's name or id.")
    input = serializers.JSONField(default=dict, allow_null=True)
    node = serializers.CharField(required=False, help_text="The contact or device whose tool it is.")
    expires_in = serializers.FloatField(required=False, help_text="Seconds after which it must not run.")


class Page(StrictSerializer):
    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000)


class History(Page, fields_for(HISTORY_FILTERS, unsettable=False)):  # type: ignore[misc]
    state = serializers.ChoiceField(State.values, required=False)
    before = serializers.DateTimeField(required=False, help_text="The last page's `more_before`.")


class Invocations(CallerView):
    max_body_bytes = 2 * MAX_INPUT_BYTES  # Spacing and escapes make a body longer than its input.

    @extend_schema(
        operation_id="listInvocations",
        parameters=[History],
        responses={200: shapes.HISTORY},
    )
    def get(self, request: Request) -> Response:
        """The newest first. An agent sees its own."""
        asked = self.validated(History, request.query_params)
        if "requester" in asked and not self.caller.is_person:
            raise Forbidden("Only the owner's token, or another person's, can filter by requester.")
        found = find_calls(invocations_of(self.caller), asked, asked["limit"], viewer=self.caller)
        return Response(found_as_json(found))

    @extend_schema(
        operation_id="submitInvocation",
        request=Submission,
        parameters=[OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER)],
        responses={200: shapes.INVOCATION},
    )
    def post(self, request: Request) -> Response:
        """Ask for a call. The answer is the invocation, finished or not."""
        asked = self.validated(Submission)
        options = CallOptions(request.headers.get("Idempotency-Key"), asked.get("expires_in"))
        invocation = calls.call(
            self.caller,
            asked["capability"],
            asked["input"],
            options,
            node=asked.get("node"),
            traceparent=request.headers.get("traceparent"),
        )
        present = advised_as_json if self.caller.is_owner else invocation_as_json
        return answer_when_finished(request, invocation, asked["wait"], present)


class OneInvocation(CallerView):
    @extend_schema(operation_id="getInvocation", parameters=[Wait], responses={200: shapes.INVOCATION})
    def get(self, request: Request, id: str) -> Response:
        """Whoever may decide on it is also shown its input, and the request that it would send."""
        wait = self.validated(Wait, request.query_params)["wait"]
        invocation, in_full = find_invocation(id, self.caller), partial(request_as_json, viewer=self.caller)
        present = in_full if may_decide(self.caller, invocation) else invocation_as_json
        return answer_when_finished(request, invocation, wait, present)


class Cancel(CallerView):
    @extend_schema(operation_id="cancelInvocation", request=None, responses={200: shapes.INVOCATION})
    def post(self, request: Request, id: str) -> Response:
        """Withdraw a request that has not begun to run."""
        return Response(invocation_as_json(calls.cancel(find_invocation(id, self.caller), by=self.actor)))


class File(CallerView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # Whatever the Accept asks for.

    @extend_schema(operation_id="getFile", responses={(200, BINARY): bytes, (206, BINARY): bytes})
    def get(self, request: Request, id: str) -> HttpResponseBase:
        """The bytes of an answer whose output has a `file`. One `Range` may be asked for."""
        return file_response(request, find_invocation(id, self.caller))


class Receipt(CallerView):
    @extend_schema(operation_id="getReceipt", responses={200: shapes.RECEIPT})
    def get(self, request: Request, id: str) -> Response:
        """The signed chain, for `bnw invoke verify`."""
        invocation = find_invocation(id, self.caller)
        return deliver(request, invocation, receipt_of(invocation, viewer=self.caller))
