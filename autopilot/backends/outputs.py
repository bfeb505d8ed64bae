"""Passing on what a server said."""

from collections.abc import Collection, Mapping

from autopilot.access.backend import Output
from autopilot.errors import BadAnswer, Invalid
from autopilot.net import Stream, redact
from autopilot.schemas import compact_json, json_text, load_exact, read_json
from autopilot.services.credentials import Credentials
from autopilot.services.sending import credentials_refused

MAX_ANSWER_BYTES = 8 << 20


def parsed(data: bytes | str) -> object:
    """None for what is not JSON."""
    try:
        return load_exact(data)
    except (ValueError, RecursionError):
        return None


def output_of(fields: Mapping[str, object], secrets: Collection[str]) -> Output:
    try:
        # A server that cuts a string in the middle of an emoji should not cost the caller its whole answer.
        text = json_text(list(fields.values()), ensure_ascii=False).encode(errors="replace")
        values = read_json(text, what="The server's answer")
    except Invalid as error:
        raise BadAnswer(redact(error.message, secrets)) from None
    except RecursionError:
        raise BadAnswer("The server's answer is nested too deeply.") from None
    assert isinstance(values, list)
    clean = dict(zip(fields, redact(values, secrets), strict=True))
    return Output(compact_json(clean))


def check_accepted(answer: Stream, credentials: Credentials) -> None:
    if answer.status in (401, 403):
        raise credentials_refused(answer, credentials)
    if 300 <= answer.status < 400:
        raise BadAnswer(
            f"The server answered {answer.status}, a redirect, and no message is ever sent twice. "
            "If it redirects every request, add it by its final address, which may differ by a / at the end."
        )
