"""A server on streamable HTTP, through the guarded client."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import cast

from autopilot.access.backend import JSON
from autopilot.backends.mcp.channel import Message, answers
from autopilot.backends.outputs import MAX_ANSWER_BYTES, accepted, parsed
from autopilot.errors import BadAnswer, CallFailed, EffectsUnknown, NotSent
from autopilot.net import Response
from autopilot.net.dialling import Deadline
from autopilot.services.credentials import Credentials
from autopilot.services.endpoint import Endpoint
from autopilot.services.sending import send_request

_EVENTS = "text/event-stream"
_SESSION = "mcp-session-id"
_FAREWELL_SECONDS = 1
POST_HEADERS = {"Content-Type": JSON, "Accept": f"{JSON}, {_EVENTS}"}


class NoResponse(BadAnswer):
    """The server turned a message down in HTTP's terms, not in JSON-RPC's."""


class HttpChannel:
    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        self._send = partial(send_request, endpoint, credentials, url=endpoint.connection.server)
        self._session: dict[str, str] = {}

    def exchange(self, message: Message, headers: Mapping[str, str], deadline: Deadline) -> Message | None:
        try:
            timeout = deadline.remaining()
        except TimeoutError:
            raise NotSent("The time ran out. Nothing was sent.") from None
        answer = self._send(
            "POST",
            headers={**POST_HEADERS, **self._session, **headers}.items(),
            body=json.dumps(message, separators=(",", ":")).encode(),
            timeout=timeout,
            max_bytes=MAX_ANSWER_BYTES,
        )
        accepted(answer)
        if message["method"] == "initialize" and answer.status == 200 and _SESSION in answer.headers:
            self._session = {_SESSION: answer.headers[_SESSION]}
        if "id" not in message and answer.status < 300:
            return None
        if "id" in message and answer.status < 500:
            for received in _messages(answer):
                if answers(received, message):
                    return cast(Message, received)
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
            with suppress(CallFailed):
                self._send("DELETE", headers=session.items(), timeout=_FAREWELL_SECONDS, max_bytes=1 << 16)

    def last_words(self) -> str:
        return ""


def _messages(answer: Response) -> Iterator[object]:
    if not answer.headers.get("content-type", "").lower().startswith(_EVENTS):
        yield parsed(answer.body)
        return
    text = re.sub(r"\r\n?", "\n", answer.body.decode("utf-8-sig", "replace"))
    for event in text.split("\n\n"):
        yield parsed("\n".join(re.findall(r"^data:(.*)", event, re.MULTILINE)))
