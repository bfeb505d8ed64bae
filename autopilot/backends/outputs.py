"""Passing on what a server said."""

import json
from collections.abc import Collection, Mapping

from autopilot.access.backend import Output
from autopilot.errors import BadAnswer, Invalid
from autopilot.net import Response, redact
from autopilot.schemas import compact_json, read_json
from autopilot.text import shorten

MAX_ANSWER_BYTES = 8 << 20
_MAX_QUOTED_LENGTH = 500


def parsed(data: bytes | str) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def output_of(fields: Mapping[str, object], secrets: Collection[str]) -> Output:
    try:
        # A server that cuts a string in the middle of an emoji should not cost the caller its whole answer.
        text = json.dumps(list(fields.values()), ensure_ascii=False).encode(errors="replace")
        values = read_json(text, what="The server's answer")
    except Invalid as error:
        raise BadAnswer(redact(error.message, secrets)) from None
    except RecursionError:
        raise BadAnswer("The server's answer is nested too deeply.") from None
    assert isinstance(values, list)
    clean = dict(zip(fields, redact(values, secrets), strict=True))
    return Output(compact_json(clean))


def quoted(text: str, secrets: Collection[str]) -> str:
    """A server's words, fit for an error. Redacted before the cut, or half a secret would get through."""
    words = redact(text.encode(errors="replace").decode(), secrets).replace("\0", "").split()
    return shorten(" ".join(words), _MAX_QUOTED_LENGTH).rstrip(".")


def accepted(response: Response) -> Response:
    """Neither body is passed on: a refusal may quote part of the key, which redaction cannot find."""
    if response.status in (401, 403):
        raise BadAnswer(
            f"The server answered {response.status}: it does not accept the provider's credentials.",
            code="credentials_refused",
        )
    if 300 <= response.status < 400:
        raise BadAnswer(
            f"The server answered {response.status}, and redirects are not followed. "
            "It must be added by its final address, which may differ by a / at the end."
        )
    return response
