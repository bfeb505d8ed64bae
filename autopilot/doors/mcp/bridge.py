"""`bnw agent stdio`: carries a client's messages to `/mcp` and back. It never opens BNW_HOME.

Messages pass as they are, so it serves every revision of MCP that the node does, and starts without the SDK.
"""

import base64
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from typing import IO, Any

from autopilot.errors import BadAnswer, BnwError
from autopilot.net import GuardedClient, Reach, Stream
from autopilot.schemas import json_text, load_exact

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_TIMEOUT_SECONDS = 10_060  # The node bounds each wait. This outlasts the longest that it can be set to.
_MAX_ANSWER_BYTES = 256 << 20
_MAX_IN_FLIGHT = 256
_LAST_ANSWERS_SECONDS = 5
_PARSE_ERROR, _INVALID_REQUEST, _REFUSED = -32700, -32600, -32000

Message = dict[str, Any]


class Bridge:
    def __init__(self, url: str, token: str, reach: Reach, output: IO[bytes]) -> None:
        self._url, self._token, self._output = url, token, output
        self._client = GuardedClient(reach)
        self._version: str | None = None
        self._writing = threading.Lock()
        self._room = threading.Semaphore(_MAX_IN_FLIGHT)

    def carry(self, lines: Iterable[bytes]) -> None:
        """Until the input ends. Each message has a thread, so a call that waits holds up no other."""
        in_flight: dict[threading.Thread, float] = {}
        for line in lines:
            if line.strip():
                self._room.acquire()
                in_flight = {thread: at for thread, at in in_flight.items() if thread.is_alive()}
                thread = threading.Thread(target=self._carry_one, args=(line,), daemon=True)
                in_flight[thread] = time.monotonic()
                thread.start()
        # Input from a pipe ends at once and still wants its answers. A client that left mid-wait does not.
        for thread, started_at in in_flight.items():
            thread.join(started_at + _LAST_ANSWERS_SECONDS - time.monotonic())
        self._writing.acquire()  # For good: no thread may be in the middle of a line at the exit.

    def _carry_one(self, line: bytes) -> None:
        try:
            if answer := self._answer_to(line):
                self._write(answer)
        finally:
            self._room.release()

    def _write(self, message: Message) -> None:
        with self._writing, suppress(BrokenPipeError):
            self._output.write(json_text(message, separators=(",", ":")).encode() + b"\n")
            self._output.flush()

    def _answer_to(self, line: bytes) -> Message | None:
        try:
            message = load_exact(line)
        except (ValueError, RecursionError):
            return _error(None, _PARSE_ERROR, "Each line must be one JSON-RPC message, in UTF-8.")
        if not isinstance(message, dict):
            return _error(None, _INVALID_REQUEST, "Each line must be one JSON-RPC message, not a batch.")
        is_request = "id" in message and "method" in message
        try:
            with self._post(message) as answer:
                return self._reply_in(answer, message) if is_request else None
        except BnwError as error:
            text = f"Cannot use the node at {self._url}. {error.message}"
            return _error(message["id"], _REFUSED, text) if is_request else None

    def _post(self, message: Message) -> AbstractContextManager[Stream]:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "User-Agent": "bnw-stdio",  # As plain "bnw" it would be sent no progress.
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            **{name: _header_value(value) for name, value in self._routing(message).items()},
        }
        body = json_text(message, separators=(",", ":")).encode()
        return self._client.stream("POST", self._url, headers=headers, body=body, timeout=_TIMEOUT_SECONDS)

    def _routing(self, message: Message) -> dict[str, str]:
        """The parts of a message that HTTP wants repeated in headers."""
        match message:
            case {"method": str(method), "params": {"_meta": dict(meta)} as params} if _VERSION_KEY in meta:
                routing = {"MCP-Protocol-Version": str(meta[_VERSION_KEY]), "Mcp-Method": method}
                subject = params.get("name", params.get("uri"))
                return routing | {"Mcp-Name": subject} if isinstance(subject, str) else routing
        return {"MCP-Protocol-Version": self._version} if self._version else {}

    def _reply_in(self, answer: Stream, request: Message) -> Message:
        """Notifications that come before it are passed on at once."""
        with suppress(ValueError):
            for text in _texts_in(answer):
                match load_exact(text):
                    case {"jsonrpc": "2.0", "method": _} as notification:
                        self._write(notification)
                    case {"jsonrpc": "2.0"} as reply:
                        if request["method"] == "initialize":
                            self._version = reply.get("result", {}).get("protocolVersion")
                        return {**reply, "id": request["id"]}  # A refusal at the door knows no id.
        raise BadAnswer(f"It answered {answer.status}, and not in MCP.")


def _texts_in(answer: Stream) -> Iterator[bytes]:
    """The node writes the data of each event on one line."""
    if not answer.headers.get("content-type", "").startswith("text/event-stream"):
        yield answer.read(_MAX_ANSWER_BYTES).body
        return
    begun: list[bytes] = []
    for chunk in answer.chunks(_MAX_ANSWER_BYTES):
        begun.append(chunk)
        if b"\n" in chunk:
            *lines, rest = b"".join(begun).split(b"\n")
            begun = [rest]
            yield from (line.removeprefix(b"data:") for line in lines if line.startswith(b"data:"))
    answer.check_is_whole()


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _error(request_id: object, code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
