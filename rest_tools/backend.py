"""The backend of `tool.rest` capabilities."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from autopilot.access.backend import Output, Preview, Readiness, readiness_by_secrets
from autopilot.errors import CallFailed, NotReady, NotSent, Unavailable
from autopilot.models import Revision, WaitingFor
from autopilot.net import fetch, withheld
from autopilot.schemas import compact_json
from autopilot.store import database_errors
from rest_tools.answers import MAX_ANSWER_BYTES, output_of
from rest_tools.credentials import credentials_for, masked_credentials, with_credentials
from rest_tools.oauth import renewal, tokens
from rest_tools.oauth.client import OAuthClient
from rest_tools.tools import ToolConfig, check_pin, compiled, config_of, missing_consent
from rest_tools.wire import WireRequest


@dataclass(frozen=True, repr=False)
class PreparedCall:
    config: ToolConfig
    request: WireRequest


class RestBackend:
    def readiness(self, revision: Revision) -> Readiness:
        config = config_of(revision)
        readiness = readiness_by_secrets(config.connection.secret_names)
        try:
            check_pin(config)
        except NotReady as stop:
            return replace(readiness, waiting_for=WaitingFor.REVIEW, problem=stop.message)
        if problem := missing_consent(config, revision.letter):
            return replace(readiness, waiting_for=WaitingFor.REVIEW, problem=problem)
        if not (readiness.ready and config.oauth):
            return readiness
        sign_in = tokens.sign_in_of(config.oauth)
        if problem := tokens.problem_with(sign_in, config):
            advice = tokens.sign_in_needed(problem, config.oauth).message
            return replace(readiness, waiting_for=WaitingFor.SIGN_IN, problem=advice)
        return replace(readiness, renewal_due=tokens.is_due(sign_in, config))

    def prepare(self, revision: Revision, tool_input: object) -> PreparedCall:
        config = config_of(revision)
        return PreparedCall(config, compiled(config).build(config.connection.server, tool_input))

    def preview(self, prepared: PreparedCall) -> Preview:
        connection = prepared.config.connection
        request = with_credentials(prepared.request, connection, masked_credentials(connection))
        body = None if request.body is None else request.body.decode(errors="backslashreplace")
        return Preview(request.method, request.url, dict(request.headers), body)

    def renew(self, revision: Revision) -> None:
        config = config_of(revision)
        with _addresses_withheld(config):
            renewal.renew(config)

    def send(self, prepared: PreparedCall, timeout: float) -> Output:
        with _addresses_withheld(prepared.config):
            output = call_api(prepared, timeout)
        return Output(compact_json(output))


def call_api(prepared: PreparedCall, timeout: float) -> dict[str, Any]:
    connection, oauth = prepared.config.connection, prepared.config.oauth
    held = _held_by(oauth) if oauth else None
    credentials = credentials_for(connection, held.access if held else "")
    request = with_credentials(prepared.request, connection, credentials)
    answer = fetch(
        request.method,
        request.url,
        reach=connection.reach,
        timeout=timeout,
        headers=request.headers,
        body=request.body,
        max_bytes=MAX_ANSWER_BYTES,
    )
    secrets = credentials.secrets
    if held:
        tokens.note_answer(held, answer.status)
        secrets = [*secrets, held.refresh]
    return output_of(answer, connection.pass_headers, secrets)


def _held_by(oauth: OAuthClient) -> tokens.Held:
    try:
        with database_errors():
            return tokens.held_by(oauth)
    except Unavailable:
        raise NotSent("The provider's sign-in could not be read, so the API was not called.") from None


@contextmanager
def _addresses_withheld(config: ToolConfig) -> Iterator[None]:
    try:
        yield
    except CallFailed as failure:
        urls = {config.connection.server: "the API"}
        if config.oauth:
            urls |= dict.fromkeys((config.oauth.token_url, config.oauth.refresh_url), "the issuer")
        raise type(failure)(withheld(failure.message, urls), code=failure.code) from None
