"""An input may name the file of an earlier answer, so that its bytes need not pass through a model."""

import base64
import re

from autopilot.access.contract import MAX_INPUT_BYTES
from autopilot.errors import Invalid, NotFound, TooLarge
from autopilot.invocations.files import described_file
from autopilot.invocations.payloads import output_of
from autopilot.models import Identity, Invocation
from autopilot.peers.files import file_of
from autopilot.schemas.values import MAX_NESTING
from autopilot.text import size_in_words

PREFIX = "bnw-file:"
MAX_NAMED_BYTES = MAX_INPUT_BYTES * 3 // 4
_LEAST_BYTES = 16 << 10  # What each counts for, so that no input names thousands.
_NAME = re.compile(rf"{PREFIX}([0-9a-f]{{8,32}})")


def with_named_files(requester: Identity, tool_input: object) -> object:
    """Each string `bnw-file:ID` becomes that file's Base64, before the input is signed, judged or shown."""
    room = MAX_NAMED_BYTES

    def filled(value: object, depth: int) -> object:
        nonlocal room
        if isinstance(value, dict) and depth:
            return {key: filled(each, depth - 1) for key, each in value.items()}
        if isinstance(value, list) and depth:
            return [filled(each, depth - 1) for each in value]
        if not (isinstance(value, str) and (named := _NAME.fullmatch(value))):
            return value
        earlier = _whole_answer(requester, named[1])
        room -= max(described_file(earlier).size, _LEAST_BYTES)
        if room < 0:
            raise TooLarge(f"The files in one input can have up to {size_in_words(MAX_NAMED_BYTES)} in all.")
        return base64.b64encode(file_of(earlier).read()).decode()

    return filled(tool_input, MAX_NESTING)


def _whole_answer(requester: Identity, invocation_id: str) -> Invocation:
    earlier = Invocation.objects.filter(requester=requester, id=invocation_id).first()
    if earlier is None:
        raise NotFound(
            f"{PREFIX}{invocation_id} is not the whole id of a call of yours.", code="unknown_invocation"
        )
    match output_of(earlier):
        case {"cut": True}:
            raise Invalid(f"The file of {invocation_id} was cut short, so it is not uploaded.")
    return earlier
