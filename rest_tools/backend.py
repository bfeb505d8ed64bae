"""The backend of `tool.rest` capabilities."""

from dataclasses import dataclass
from typing import Any

from autopilot.access.backend import Output, Preview, Readiness
from autopilot.errors import NotReady
from autopilot.models import Revision, WaitingFor
from autopilot.schemas import compact_json
from autopilot.services.credentials import credentials_for, masked_credentials
from autopilot.services.oauth import renewal
from autopilot.services.readiness import endpoint_readiness
from autopilot.services.sending import addresses_withheld, send_request
from rest_tools.answers import MAX_ANSWER_BYTES, output_of
from rest_tools.tools import ToolConfig, check_pin, compiled, config_of, missing_consent
from rest_tools.wire import WireRequest


@dataclass(frozen=True, repr=False)
class PreparedCall:
    config: ToolConfig
    request: WireRequest


class RestBackend:
    refusal_advice = (
        "If the API would take this input, its document is wrong. Share the tool again with --extra-query "
        "for a parameter that the document omits, or with --unchecked-body for a body that it misdescribes. "
        "Or correct the document with `bnw rest import --overlay`."
    )

    def readiness(self, revision: Revision) -> Readiness:
        config = config_of(revision)
        readiness = endpoint_readiness(config.endpoint)
        try:
            check_pin(config)
            problem = missing_consent(config, revision.letter)
        except NotReady as stop:
            problem = stop.message
        return Readiness(WaitingFor.REVIEW, problem, readiness.secrets) if problem else readiness

    def prepare(self, revision: Revision, tool_input: object) -> PreparedCall:
        config = config_of(revision)
        return PreparedCall(config, compiled(config).build(config.connection.server, tool_input))

    def preview(self, prepared: PreparedCall) -> Preview:
        request = prepared.request
        url, headers = masked_credentials(prepared.config.connection).added_to(request.url, request.headers)
        body = None if request.body is None else request.body.decode(errors="backslashreplace")
        return Preview(request.method, url, dict(headers), body)

    def renew(self, revision: Revision) -> None:
        endpoint = config_of(revision).endpoint
        with addresses_withheld(endpoint, "the API"):
            renewal.renew(endpoint)

    def send(self, prepared: PreparedCall, timeout: float) -> Output:
        with addresses_withheld(prepared.config.endpoint, "the API"):
            output = call_api(prepared, timeout)
        return Output(compact_json(output))


def call_api(prepared: PreparedCall, timeout: float) -> dict[str, Any]:
    endpoint, request = prepared.config.endpoint, prepared.request
    credentials = credentials_for(endpoint)
    answer = send_request(
        endpoint,
        credentials,
        request.method,
        request.url,
        headers=request.headers,
        body=request.body,
        timeout=timeout,
        max_bytes=MAX_ANSWER_BYTES,
    )
    return output_of(answer, endpoint.connection.pass_headers, credentials.secrets)
