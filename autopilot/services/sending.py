"""One request to a service, with its credentials."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from autopilot.errors import BadAnswer, CallFailed
from autopilot.home import node_url
from autopilot.net import Stream, redact, stream, withheld
from autopilot.net.redaction import REDACTED, without_broken_secret
from autopilot.services.credentials import Credentials
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.tokens import issuer_urls, note_answer
from autopilot.services.personal import as_used
from autopilot.services.retry_after import retry_advice
from autopilot.text import shorten

_MAX_REFUSAL_BYTES = 4096
_MAX_QUOTED_LENGTH = 500
_WORD = re.compile(r"""[^\s"',:]+""")
_MASKED = re.compile(r"\w(\*|\.\.\.|…|xxxx)|(\*|\.\.\.|…)\w")
_TELLING_LENGTH = 8


@contextmanager
def send_request(
    endpoint: Endpoint,
    credentials: Credentials,
    method: str,
    url: str,
    *,
    headers: Iterable[tuple[str, str]],
    body: bytes | None = None,
    timeout: float,
) -> Iterator[Stream]:
    url, headers = credentials.added_to(url, headers)
    reach = endpoint.connection.reach_with_certificate()
    with stream(method, url, reach=reach, timeout=timeout, headers=headers, body=body) as answer:
        if credentials.tokens:
            note_answer(credentials.tokens, answer.status)
        try:
            yield answer
        except CallFailed as failure:
            if advice := retry_advice(answer.status, answer.headers):
                raise type(failure)(f"{failure.message} {advice}", code=failure.code) from None
            raise


def credentials_refused(answer: Stream, credentials: Credentials, role: str = "The server") -> BadAnswer:
    secrets, challenge = credentials.secrets, answer.headers.get("www-authenticate", "")
    if credentials.person_id:
        cause = (
            f"it does not accept your person's credential. They can replace it at {node_url()}/credentials/."
        )
    elif secrets:
        cause = "it does not accept the provider's credentials."
    elif "resource_metadata=" in challenge:
        cause = "it wants a sign-in by OAuth, and no credential was sent."
    else:
        cause = "it wants a credential, and none was sent. The provider can add one with --auth."
    said = redact(b"".join(answer.chunks(_MAX_REFUSAL_BYTES)), secrets).decode(errors="replace")
    said = without_broken_secret(said, secrets) if answer.cut else said
    reason = quoted(_without_parts(said.strip() or challenge, secrets), secrets)
    message = f"{role} answered {answer.status}: {cause}" + (f" It said: {reason}" if reason else "")
    return BadAnswer(message, code="credentials_refused")


def quoted(text: str, secrets: Collection[str]) -> str:
    """A server's words, fit for an error. Redacted before the cut, or half a secret would get through."""
    words = redact(text.encode(errors="replace").decode(), secrets).replace("\0", "").split()
    return shorten(" ".join(words), _MAX_QUOTED_LENGTH).rstrip(".")


@contextmanager
def addresses_withheld(endpoint: Endpoint | None, role: str = "the server") -> Iterator[None]:
    """A requester is not told where calls go."""
    try:
        yield
    except CallFailed as failure:
        urls = {endpoint.connection.server: role} if endpoint else {}
        if endpoint and endpoint.oauth:
            urls |= dict.fromkeys(issuer_urls(as_used(endpoint).client), "the issuer")
        raise type(failure)(withheld(failure.message, urls), code=failure.code) from None


def _without_parts(text: str, secrets: Collection[str]) -> str:
    """A refusal may quote part of the key, as in `sk-12****abcd`, which redaction does not look for."""

    def kept(found: re.Match[str]) -> str:
        word = found[0]
        parts = (word[at : at + _TELLING_LENGTH] for at in range(len(word) - _TELLING_LENGTH + 1))
        tells = any(part in secret for part in parts for secret in secrets)
        at_an_end = any(
            word.rstrip(".").endswith(secret[-4:]) or secret.startswith(word) for secret in secrets
        )
        return REDACTED if tells or _MASKED.search(word) or (at_an_end and len(word) >= 4) else word

    return _WORD.sub(kept, redact(text, secrets)) if secrets else text
