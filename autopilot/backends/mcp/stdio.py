"""A server in a process of its own, with one message on each line."""

import json
import os
import selectors
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from autopilot.backends.mcp.channel import Message, answers
from autopilot.backends.mcp.server import Program
from autopilot.backends.outputs import MAX_ANSWER_BYTES, parsed
from autopilot.errors import BadAnswer, CallFailed, EffectsUnknown, NotSent
from autopilot.net import redact
from autopilot.net.dialling import Deadline
from autopilot.schemas import json_text
from autopilot.services.credentials import Credentials
from autopilot.text import size_in_words

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_SUPERVISOR_SECONDS = 5
_READ_BYTES = 64 * 1024
_KEPT_STDERR_BYTES = 256 * 1024
_SHOWN_STDERR_LENGTH = 1500
_METHOD_NOT_FOUND = -32601


class StdioChannel:
    def __init__(self, program: Program, credentials: Credentials) -> None:
        self._secrets = credentials.secrets
        self._unsent, self._unread, self._stderr = bytearray(), bytearray(), bytearray()
        self._written = self._read = 0
        self._supervisor, self._lifeline = _start(program, credentials)
        pipes = (self._supervisor.stdin, self._supervisor.stdout, self._supervisor.stderr)
        self._input, self._output, self._errors = cast(tuple[IO[bytes], ...], pipes)
        self._selector = selectors.PollSelector()
        for pipe in (self._input, self._output, self._errors):
            os.set_blocking(pipe.fileno(), False)
        self._selector.register(self._output, selectors.EVENT_READ)
        self._selector.register(self._errors, selectors.EVENT_READ)

    def exchange(self, message: Message, headers: Mapping[str, str], deadline: Deadline) -> Message | None:
        self._written = self._read = 0
        self._queue(message)
        try:
            while "id" in message or self._unsent:
                for line in self._pump(deadline):
                    received = parsed(line)  # Some servers print a banner here.
                    if "id" in message and answers(received, message):
                        return cast(Message, received)
                    self._serve(received)
        except TimeoutError:
            raise self._failure("did not answer in time, and was stopped") from None
        except (EOFError, BrokenPipeError):
            self.close()
            raise self._failure(
                f"ended with status {self._supervisor.returncode} before it answered"
            ) from None
        return None

    def close(self) -> None:
        """Returns once the server and its children are gone."""
        if self._lifeline.closed:
            return
        self._selector.close()
        self._input.close()
        self._lifeline.close()
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(_SUPERVISOR_SECONDS)
        with suppress(BlockingIOError):
            self._stderr += os.read(self._errors.fileno(), _READ_BYTES)
        self._output.close()
        self._errors.close()

    def last_words(self) -> str:
        text = redact(self._stderr.decode(errors="replace"), self._secrets)
        if len(self._stderr) >= _KEPT_STDERR_BYTES:
            # What was kept may begin in the middle of a secret.
            text = text[max(map(len, self._secrets), default=0) :]
        return text.strip()[-_SHOWN_STDERR_LENGTH:]

    def _queue(self, message: Message) -> None:
        if not self._unsent:
            self._selector.register(self._input, selectors.EVENT_WRITE)
        self._unsent += json_text(message, separators=(",", ":")).encode() + b"\n"

    def _serve(self, received: object) -> None:
        """A server gets nothing from us, such as sampling or roots, but an answer to its ping."""
        match received:
            case {"id": request_id, "method": "ping"}:
                self._queue({"jsonrpc": "2.0", "id": request_id, "result": {}})
            case {"id": request_id, "method": _}:
                error = {"code": _METHOD_NOT_FOUND, "message": "Method not found"}
                self._queue({"jsonrpc": "2.0", "id": request_id, "error": error})

    def _pump(self, deadline: Deadline) -> list[bytes]:
        """Write and read what the pipes allow, and return the lines that this completed."""
        ready = {key.fileobj for key, _ in self._selector.select(deadline.remaining())}
        if self._input in ready:
            count = os.write(self._input.fileno(), self._unsent[:_READ_BYTES])
            self._written += count
            del self._unsent[:count]
            if not self._unsent:
                self._selector.unregister(self._input)
        if self._errors in ready:
            if chunk := self._take(self._errors):
                self._stderr += chunk
                del self._stderr[:-_KEPT_STDERR_BYTES]
            else:
                self._selector.unregister(self._errors)
        if self._output not in ready:
            return []
        if not (chunk := self._take(self._output)):
            raise EOFError
        self._unread += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._unread = self._unread.split(b"\n")
        return [bytes(line) for line in lines if b"{" in line]

    def _take(self, pipe: IO[bytes]) -> bytes:
        chunk = os.read(pipe.fileno(), _READ_BYTES)
        self._read += len(chunk)
        if self._read > MAX_ANSWER_BYTES:
            raise BadAnswer(
                f"The MCP server wrote more than {size_in_words(MAX_ANSWER_BYTES)}, and was stopped. "
                "The request may have taken effect."
            )
        return chunk

    def _failure(self, what_it_did: str) -> CallFailed:
        if self._written:
            return EffectsUnknown(f"The MCP server {what_it_did}. The request may have taken effect.")
        return NotSent(f"The MCP server {what_it_did}. Nothing was sent.")


def _start(program: Program, credentials: Credentials) -> tuple["subprocess.Popen[bytes]", IO[bytes]]:
    order = {"command": program.command, "cwd": program.cwd, "env": program.environment(credentials)}
    theirs, ours = os.pipe()
    lifeline = os.fdopen(ours, "wb")
    try:
        # In a session of its own, Ctrl-C at the node's terminal lets a running call finish.
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", str(_SUPERVISOR), str(theirs)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
            pass_fds=[theirs],
            start_new_session=True,
        )
    except OSError as error:
        lifeline.close()
        raise NotSent(f"The MCP server could not be started: {error.strerror}. Nothing was sent.") from None
    finally:
        os.close(theirs)
    lifeline.write(json.dumps(order).encode() + b"\n")
    lifeline.flush()
    return supervisor, lifeline
