"""The provider's routes for the queue: read it, run, decline, or answer by hand."""

import base64
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.backend import JSON, Output
from autopilot.access.contract import BINARY, MAX_UPLOADED_OUTPUT_BYTES, TEXT, check_upload_size
from autopilot.current import read_current
from autopilot.doors.api import shapes
from autopilot.doors.api.base import OwnerView, PersonView, StrictSerializer
from autopilot.doors.api.invocations import Page, Wait
from autopilot.doors.api.long_polling import answer_when_finished
from autopilot.errors import Invalid
from autopilot.invocations import decisions
from autopilot.invocations.groups import named_or_matching
from autopilot.invocations.presenting import decided_as_json, invocation_as_json, queue_as_json
from autopilot.invocations.reading import find_invocation
from autopilot.schemas import compact_json


class Approval(Wait):
    revision = serializers.IntegerField(required=False, help_text="Refuse if the tool has changed since.")


class Reason(StrictSerializer):
    reason = serializers.CharField(default="", allow_blank=True)


class AnswerByHand(StrictSerializer):
    """Exactly one of output, text, base64 and failure."""

    output = serializers.JSONField(required=False, allow_null=True)
    text = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    base64 = serializers.CharField(required=False, allow_blank=True)
    failure = serializers.CharField(required=False, help_text="Why the request cannot be met.")
    media_type = serializers.CharField(required=False)


class Narrowing(StrictSerializer):
    requester = serializers.CharField(required=False, help_text="A name or an id.")
    tool = serializers.CharField(required=False, help_text="A tool's name or id, or an API's name.")


class QueuePage(Page, Narrowing):
    pass


class Read(StrictSerializer):
    id = serializers.CharField()
    revision = serializers.IntegerField(help_text="As the queue showed it.")


class Approvals(StrictSerializer):
    requests = serializers.ListField(child=Read(), min_length=1, max_length=1000)


class Refusals(Reason, Narrowing):
    """Either ids, or all pending requests of a requester, a tool or both."""

    ids = serializers.ListField(child=serializers.CharField(), required=False, min_length=1, max_length=1000)


class Queue(PersonView):
    @extend_schema(
        operation_id="getQueue",
        parameters=[QueuePage],
        responses={
            200: shapes.shape(
                invocations=shapes.list_of(shapes.REQUEST),
                count=shapes.NUMBER,
                groups=shapes.list_of(shapes.GROUP),
            )
        },
    )
    def get(self, request: Request) -> Response:
        """Unfinished requests, with their input and the exact request that each would send."""
        return Response(queue_as_json(**self.validated(QueuePage, request.query_params), viewer=self.caller))


class RunMany(PersonView):
    @extend_schema(operation_id="runMany", request=Approvals, responses={200: shapes.DECIDED})
    def post(self, request: Request) -> Response:
        """Approve these requests. One that is refused does not stop the others."""
        revisions = {each["id"]: each["revision"] for each in self.validated(Approvals)["requests"]}
        return Response(decided_as_json(decisions.approve_many(revisions, by=self.actor)))


class DeclineMany(PersonView):
    @extend_schema(operation_id="declineMany", request=Refusals, responses={200: shapes.DECIDED})
    def post(self, request: Request) -> Response:
        """Decline many requests with one reason."""
        asked = self.validated(Refusals)
        ids = named_or_matching(asked.get("ids", []), asked.get("requester"), asked.get("tool"), self.caller)
        return Response(decided_as_json(decisions.decline_many(ids, asked["reason"], by=self.actor)))


class ReadCurrent(OwnerView):
    @extend_schema(operation_id="readCurrent", request=None, responses={200: shapes.CURRENT})
    def post(self, request: Request, id: str) -> Response:
        """Read what a waiting DELETE, PUT or PATCH would act on, as a call of your own."""
        return Response(read_current(find_invocation(id, self.caller), by=self.actor).as_json())


class Run(PersonView):
    @extend_schema(operation_id="runInvocation", request=Approval, responses={200: shapes.INVOCATION})
    def post(self, request: Request, id: str) -> Response:
        """Approve a queued request."""
        asked = self.validated(Approval)
        invocation = decisions.approve(
            find_invocation(id, self.caller), by=self.actor, revision=asked.get("revision")
        )
        return answer_when_finished(request, invocation, asked["wait"], invocation_as_json)


class Decline(PersonView):
    @extend_schema(operation_id="declineInvocation", request=Reason, responses={200: shapes.INVOCATION})
    def post(self, request: Request, id: str) -> Response:
        """Answer with a signed rejection."""
        reason = self.validated(Reason)["reason"]
        return Response(
            invocation_as_json(decisions.decline(find_invocation(id, self.caller), reason, by=self.actor))
        )


class Respond(PersonView):
    max_body_bytes = 2 * MAX_UPLOADED_OUTPUT_BYTES

    @extend_schema(operation_id="respondByHand", request=AnswerByHand, responses={200: shapes.INVOCATION})
    def post(self, request: Request, id: str) -> Response:
        """Answer by hand, without calling the backend, or report a failure."""
        asked = self.validated(AnswerByHand)
        if len(asked.keys() - {"media_type"}) != 1:
            raise Invalid("Give exactly one of output, text, base64 and failure.")
        invocation = find_invocation(id, self.caller)
        if "failure" in asked:
            return Response(
                invocation_as_json(decisions.report_failure(invocation, asked["failure"], by=self.actor))
            )
        output = _output_from(asked)
        check_upload_size(len(output.data))
        return Response(invocation_as_json(decisions.respond(invocation, output, by=self.actor)))


def _output_from(asked: dict[str, Any]) -> Output:
    if "output" in asked:
        return Output(compact_json(asked["output"]), asked.get("media_type", JSON))
    if "text" in asked:
        return Output(asked["text"].encode(), asked.get("media_type", TEXT))
    try:
        return Output(
            base64.b64decode("".join(asked["base64"].split()), validate=True), asked.get("media_type", BINARY)
        )
    except ValueError:
        raise Invalid("base64: This is not base64.") from None
