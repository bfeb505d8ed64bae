"""The backend of `tool.rest` capabilities."""

from contextlib import ExitStack
from dataclasses import dataclass

from autopilot.access.backend import Output, Preview, Readiness
from autopilot.errors import NotReady
from autopilot.invocations.files import DEFAULT_FILE_BYTES
from autopilot.models import Revision, WaitingFor
from autopilot.net.dialling import Deadline
from autopilot.services.credentials import credentials_for, masked_credentials
from autopilot.services.oauth import renewal
from autopilot.services.readiness import endpoint_readiness
from autopilot.services.sending import addresses_withheld, credentials_refused, send_request
from rest_tools.answer_headers import declared_headers, passed_headers
from rest_tools.answers import output_of
from rest_tools.redirects import Redirects, is_redirect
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
            return call_api(prepared, timeout)


def call_api(prepared: PreparedCall, timeout: float) -> Output:
    config, request, deadline = prepared.config, prepared.request, Deadline(timeout)
    connection, credentials = config.connection, credentials_for(config.endpoint)
    sending = send_request(
        config.endpoint,
        credentials,
        request.method,
        request.url,
        headers=request.headers,
        body=request.body,
        timeout=timeout,
    )
    with ExitStack() as open_answers:
        answer, note = open_answers.enter_context(sending), ""
        if answer.status == 401:
            raise credentials_refused(answer, credentials, "The API")
        if is_redirect(answer):
            answer, note = Redirects(config, request, credentials, deadline).follow(answer, open_answers)
        declared, secrets = declared_headers(config.document, config.operation), credentials.secrets
        headers = passed_headers(answer.headers, connection.pass_headers, declared, secrets)
        return output_of(answer, headers, secrets, connection.max_answer or DEFAULT_FILE_BYTES, note)
