"""The file of an answer. The output describes it, so the signed result covers its hash."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import IO

from autopilot.access.contract import BINARY
from autopilot.crypto import envelopes
from autopilot.crypto.sealed_files import seal_file, unseal_file
from autopilot.errors import BadEvidence, Conflict, NotFound
from autopilot.home import home_path
from autopilot.invocations.payloads import output_of, unseal_answer
from autopilot.invocations.storage import storage
from autopilot.models import Invocation, State
from autopilot.net.headers import media_type_of
from autopilot.people.node import node_keys

DEFAULT_FILE_BYTES = 100 << 20
MAX_FILE_BYTES = 2 << 30


@dataclass(frozen=True)
class AnswerFile:
    media_type: str
    size: int
    chunks: Callable[[int, int], Iterator[bytes]]  # From one offset up to another.
    sha256: str = ""

    def read(self) -> bytes:
        return b"".join(self.chunks(0, self.size))


def sealed(content: Iterable[bytes]) -> tuple[IO[bytes], int, str]:
    """A file without a name, which no crash can leave behind; and the content's size and SHA-256."""
    with ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=home_path()))
        size, sha256 = seal_file(content, file, node_keys())
        on_failure.pop_all()
    return file, size, sha256


def has_file(invocation: Invocation) -> bool:
    """The result says so, since any tool's output may have a member called `file`."""
    is_kept = invocation.state == State.COMPLETED and not invocation.purged
    return is_kept and envelopes.peek(invocation.result, "result").get("file") is True


def described_file(invocation: Invocation) -> AnswerFile:
    """Whether or not its bytes are on this node yet."""
    if invocation.purged:
        raise Conflict("This call's input and output were purged.", code="purged")
    if invocation.state == State.COMPLETED and invocation.media_type == BINARY:  # Given by hand.
        data = unseal_answer(invocation).data
        return AnswerFile(BINARY, len(data), lambda start, stop: iter([data[start:stop]]))
    if not has_file(invocation):
        is_completed = invocation.state == State.COMPLETED
        why = "its whole answer is in its output" if is_completed else f"it is {invocation.state}"
        raise NotFound(f"This call has no file: {why}.", code="no_file")
    return _described(output_of(invocation), partial(storage().open, invocation.id))


def unstored_file(output: bytes, file: IO[bytes]) -> AnswerFile:
    """Of a call that has no invocation."""
    return _described(json.loads(output), lambda: file)


def is_here(invocation: Invocation) -> bool:
    return invocation.media_type == BINARY or storage().exists(invocation.id)


def stored_file(invocation: Invocation) -> AnswerFile:
    file = described_file(invocation)
    if not is_here(invocation):
        raise NotFound(
            "This call's file is not in the node's storage. The storage was full or out of order, "
            "or the node's machines do not share one (BNW_FILE_STORAGE).",
            code="file_missing",
        )
    return file


def _described(output: object, open_sealed: Callable[[], IO[bytes]]) -> AnswerFile:
    def chunks(start: int, stop: int) -> Iterator[bytes]:
        with open_sealed() as source:
            yield from unseal_file(source, node_keys(), sha256, start, stop)

    match output:
        case {"file": {"media_type": str(media_type), "size": int(size), "sha256": str(sha256)}}:
            if 0 <= size <= MAX_FILE_BYTES:
                return AnswerFile(media_type_of(media_type), size, chunks, sha256)
    raise BadEvidence("The output does not describe its file.")
