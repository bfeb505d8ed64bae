"""The backend of `tool.mcp` capabilities."""

import hashlib
import json
import logging
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from autopilot.access.backend import Output, Preview, Readiness, readiness_by_secrets, requester_id
from autopilot.backends.addresses import by_name
from autopilot.backends.inputs import checked_input
from autopilot.backends.mcp.http import POST_HEADERS, noting_answers
from autopilot.backends.mcp.pins import Pin, is_stopped, stop
from autopilot.backends.mcp.pool import pool
from autopilot.backends.mcp.server import Program
from autopilot.backends.outputs import output_of
from autopilot.errors import CallFailed, NotSent, Unavailable
from autopilot.models import Revision, WaitingFor
from autopilot.net.dialling import Deadline
from autopilot.schemas import json_text
from autopilot.services.credentials import Credentials, masked_credentials
from autopilot.services.oauth import renewal
from autopilot.services.readiness import endpoint_readiness
from autopilot.services.sending import addresses_withheld

if TYPE_CHECKING:
    from autopilot.backends.mcp.session import Session

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class PreparedCall:
    revision: Revision
    pin: Pin
    arguments: dict[str, Any]


class McpBackend:
    def readiness(self, revision: Revision) -> Readiness:
        pin = Pin.of(revision)
        endpoint, program = pin.server.endpoint, pin.server.program or Program()
        readiness = endpoint_readiness(endpoint) if endpoint else readiness_by_secrets(program.secret_names)
        if not is_stopped(revision):
            return readiness
        problem = (
            f"{pin.tool} is stopped: its server has changed or dropped it. "
            f"Review it with `bnw provider add-mcp {pin.service}`."
        )
        return replace(readiness, waiting_for=WaitingFor.REVIEW, problem=problem)

    def prepare(self, revision: Revision, tool_input: object) -> PreparedCall:
        return PreparedCall(revision, Pin.of(revision), checked_input(revision, tool_input))

    def preview(self, prepared: PreparedCall) -> Preview:
        params = {"name": prepared.pin.tool, "arguments": prepared.arguments}
        body = json_text({"method": "tools/call", "params": params}, ensure_ascii=False)
        endpoint, program = prepared.pin.server.endpoint, prepared.pin.server.program or Program()
        if endpoint:
            masked = masked_credentials(endpoint.connection, by_name)
            url, headers = masked.added_to(endpoint.connection.server, POST_HEADERS.items())
            return Preview("POST", url, dict(headers), body)
        variables = {name: by_name(secret) for name, secret in program.secret_env.items()}
        return Preview("STDIO", shlex.join(program.command), variables, body)

    def renew(self, revision: Revision) -> None:
        endpoint = Pin.of(revision).server.endpoint
        assert endpoint is not None, "only a sign-in is ever due"
        with addresses_withheld(endpoint):
            renewal.renew(endpoint)

    def send(self, prepared: PreparedCall, timeout: float) -> Output:
        credentials = prepared.pin.server.credentials()
        with addresses_withheld(prepared.pin.server.endpoint):
            return output_of(_call(prepared, credentials, Deadline(timeout)), credentials.secrets)


def _call(prepared: PreparedCall, credentials: Credentials, deadline: Deadline) -> dict[str, Any]:
    from autopilot.backends.mcp.session import ServerError

    pin = prepared.pin
    # With the secrets in it, a process that holds a replaced one is not used again.
    key = hashlib.sha256(
        json.dumps([pin.service, pin.server.dump(), credentials.secrets, credentials.person_id]).encode()
    ).hexdigest()
    session = _kept_session(key, pin, credentials, deadline) or _new_session(prepared, credentials, deadline)
    in_order = False
    try:
        with noting_answers(credentials):
            result = session.call(pin.tool, prepared.arguments, deadline)
        in_order = True
        return result
    except ServerError:
        in_order = True
        raise
    finally:
        pool.keep(key, requester_id.get(), session, pin.server.keep_alive if in_order else 0)


def _kept_session(key: str, pin: Pin, credentials: Credentials, deadline: Deadline) -> "Session | None":
    """One that has died, expired or runs the server's old code is no verdict: a new one decides."""
    session = pool.take(key, requester_id.get())
    if session is None:
        return None
    with suppress(CallFailed):
        if _holds_pin(session, pin, credentials, deadline):
            return session
    session.close()
    return None


def _new_session(prepared: PreparedCall, credentials: Credentials, deadline: Deadline) -> "Session":
    from autopilot.backends.mcp.session import Session

    pin = prepared.pin
    session = Session(pin.server, credentials)
    try:
        if _holds_pin(session, pin, credentials, deadline):
            return session
    except CallFailed as failure:
        session.close()
        # This process has seen no caller's input, so its words can hold none.
        if said := session.channel.last_words():
            logger.warning("The MCP server %s failed to start. It wrote: %s", pin.service, said)
        code = failure.code if failure.code == "credentials_refused" else None
        raise NotSent(f"{failure.cause} The tool was not called.", code=code) from None
    session.close()
    if credentials.person_id:  # A server may list other tools to each, so this says nothing of anyone else.
        raise NotSent(
            "The server does not list this tool, as it was reviewed, to your person. It was not called."
        )
    with suppress(Unavailable):  # The next call finds the change again.
        stop(prepared.revision)
    raise NotSent(
        "The server has changed or dropped this tool, so it needs the provider's review. It was not called."
    )


def _holds_pin(session: "Session", pin: Pin, credentials: Credentials, deadline: Deadline) -> bool:
    with noting_answers(credentials, of_success=False):
        definition = session.tools(deadline).get(pin.tool)
    return definition is not None and definition.redacted(credentials.secrets).fingerprint == pin.fingerprint
