"""A server on streamable HTTP, through the guarded client."""

import codecs
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import cast

from autopilot.access.backend import JSON
from autopilot.backends.mcp.channel import Message, answers
from autopilot.backends.outputs import MAX_ANSWER_BYTES, check_accepted, parsed
from autopilot.errors import BadAnswer, CallFailed, EffectsUnknown, NotReady, NotSent
from autopilot.net import Stream
from autopilot.net.dialling import Deadline
from autopilot.schemas import json_text
from autopilot.services.credentials import Credentials
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.tokens import note_answer
from autopilot.services.retry_after import retry_advice
from autopilot.services.sending import send_request

_EVENTS = "text/event-stream"
_SESSION = "mcp-session-id"
_FAREWELL_SECONDS = 1
POST_HEADERS = {"Content-Type": JSON, "Accept": f"{JSON}, {_EVENTS}"}


class NoResponse(BadAnswer):
    """The server turned a message down in HTTP's terms, not in JSON-RPC's."""


@contextmanager
def noting_answers(credentials: Credentials, *, of_success: bool = True) -> Iterator[None]:
    """Tells a sign-in whether the server took its token."""
    try:
        yield
    except CallFailed as failure:
        if credentials.tokens and failure.code == "credentials_refused":
            note_answer(credentials.tokens, 401)
        raise
    if credentials.tokens and of_success:
        note_answer(credentials.tokens, 200)


class HttpChannel:
    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        # It runs inside an event loop, where the database cannot be written. See `noting_answers`.
        credentials = replace(credentials, tokens=None)
        self._send = partial(send_request, endpoint, credentials, url=endpoint.connection.server)
        self._credentials = credentials
        self._session: dict[str, str] = {}

    def exchange(self, message: Message, headers: Mapping[str, str], deadline: Deadline) -> Message | None:
        try:
            timeout = deadline.remaining()
        except TimeoutError:
            raise NotSent("The time ran out. Nothing was sent.") from None
        fields = {**POST_HEADERS, **self._session, **headers}.items()
        body = json_text(message, separators=(",", ":")).encode()
        with self._send("POST", headers=fields, body=body, timeout=timeout) as answer:
            check_accepted(answer, self._credentials)
            return self._response(message, answer)

    def _response(self, message: Message, answer: Stream) -> Message | None:
        if answer.status == 429 and retry_advice(answer.status, answer.headers):
            raise BadAnswer("The server answered 429.")  # Raised here, it gains that advice.
        if message["method"] == "initialize" and answer.status == 200 and _SESSION in answer.headers:
            self._session = {_SESSION: answer.headers[_SESSION]}
        if "id" not in message and answer.status < 300:
            return None
        if "id" in message and answer.status < 500:
            for received in _messages(answer):
                if answers(received, message):
                    return cast(Message, received)
        if message["method"] == "initialize" and answer.status in (404, 405):
            raise NoResponse(
                f"The server answered {answer.status}, with no MCP message. The address is wrong, or is for "
                "MCP's older HTTP+SSE transport, which is not supported: streamable HTTP is often at /mcp."
            )
        if 400 <= answer.status < 500:
            raise NoResponse(f"The server answered {answer.status}, with no MCP message.")
        # Such as a gateway that gave up on a server which is still at work.
        raise EffectsUnknown(
            f"The server answered {answer.status}, with no MCP result. The request may have taken effect."
        )

    def close(self) -> None:
        """Ending the session also tells the server to drop a call that we gave up on."""
        session, self._session = self._session, {}
        if session:
            farewell = self._send("DELETE", headers=session.items(), timeout=_FAREWELL_SECONDS)
            with suppress(CallFailed, NotReady), farewell as answer:
                answer.read(1 << 16)

    def last_words(self) -> str:
        return ""


def _messages(answer: Stream) -> Iterator[object]:
    """Each as soon as it is whole, since a server may keep the stream open after its result."""
    if not answer.headers.get("content-type", "").lower().startswith(_EVENTS):
        yield parsed(answer.read(MAX_ANSWER_BYTES).body)
        return
    lines = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    pending = [""]
    for chunk in answer.chunks(MAX_ANSWER_BYTES):
        if text := lines.decode(chunk, final=chunk.endswith(b"\r\r")):
            pending.append(text)
            if "\n\n" in pending[-2][-1:] + text:
                *events, rest = "".join(pending).split("\n\n")
                pending = [rest]
                yield from map(_data_of, events)
    answer.check_is_whole()
    yield _data_of("".join(pending))


def _data_of(event: str) -> object:
    return parsed("\n".join(re.findall(r"^data:(.*)", event, re.MULTILINE)))
