"""An answer checked and sealed ahead of time, as a file that only fits its own invocation."""

from autopilot.access.backend import Output
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.invocations.decisions import checked_answer
from autopilot.models import Invocation
from autopilot.people.node import node_keys

_MAGIC = b"bnw prepared output 1\n"
OVERHEAD_BYTES = 1024


def prepare_output(invocation: Invocation, output: Output) -> bytes:
    output = checked_answer(invocation, output)
    payload = Payload(f"{output.media_type}\n".encode() + output.data)
    return _MAGIC + seal(payload, [node_keys().public], _context(invocation))


def read_prepared_output(invocation: Invocation, file: bytes) -> Output | None:
    """None if this is an ordinary file."""
    if not file.startswith(_MAGIC):
        return None
    payload = unseal(file.removeprefix(_MAGIC), node_keys(), _context(invocation))
    media_type, _, data = payload.data.partition(b"\n")
    return Output(data, media_type.decode())


def _context(invocation: Invocation) -> str:
    return f"prepared/{invocation.id}"
