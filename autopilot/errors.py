"""Every failure that a person or a caller is told about.

Each carries a stable `code` for programs and a `message` that names the cause. A message never
holds a secret, so any door may show it as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class BnwError(Exception):
    code = "error"
    http_status = 400
    within: tuple[str, ...] = ()  # The part of a set-up entry that is at fault, where that is known.

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code

    def as_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message}


class Invalid(BnwError):
    """An argument or a setting makes no sense."""

    code = "invalid"


class Unauthenticated(BnwError):
    code = "unauthenticated"
    http_status = 401


class Forbidden(BnwError):
    code = "forbidden"
    http_status = 403


class NotFound(BnwError):
    code = "not_found"
    http_status = 404


class Conflict(BnwError):
    """The request is well formed, but the present state does not allow it."""

    code = "conflict"
    http_status = 409


class TooLarge(BnwError):
    code = "too_large"
    http_status = 413


class TooMany(BnwError):
    code = "too_many"
    http_status = 429


class Unavailable(BnwError):
    """Something that the node depends on is out of order; the same request may work later."""

    code = "unavailable"
    http_status = 503


class BadEvidence(BnwError):
    """A signed or sealed object is altered, expired, misaddressed or unreadable."""

    code = "bad_evidence"


class InputRefused(BnwError):
    """A tool's input breaks its contract or a safety rule. The message names the field and the rule."""

    code = "invalid_input"


class NotReady(Conflict):
    """A backend cannot take calls until the owner acts. The message says how."""

    code = "not_ready"


class CallFailed(BnwError):
    """An outbound request gave no usable answer. The subclass says how far it got."""

    http_status = 502
    verdict = ""  # The sentence on effects that ends its message.

    @property
    def cause(self) -> str:
        """Without the verdict, which would mislead if the request was not the call itself."""
        return self.message.removesuffix(self.verdict).rstrip()


class NotSent(CallFailed):
    """No byte of the request left this machine, so it had no effect."""

    code = "not_sent"
    verdict = "Nothing was sent."


class EffectsUnknown(CallFailed):
    """The request may have arrived and acted. It must never be sent again."""

    code = "effects_unknown"
    verdict = "The request may have taken effect."


class BadAnswer(CallFailed):
    """An answer came, but it cannot be passed on: too large, malformed, or a refused credential."""

    code = "bad_answer"


@contextmanager
def within(*path: str) -> Iterator[None]:
    """Names the part of a set-up entry that is at fault, if the code inside refuses it."""
    try:
        yield
    except BnwError as error:
        error.within = (*path, *error.within)
        raise
