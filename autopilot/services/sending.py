"""One request to a service, with its credentials."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from autopilot.errors import CallFailed
from autopilot.net import Response, fetch, withheld
from autopilot.services.credentials import Credentials
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.tokens import note_answer


def send_request(
    endpoint: Endpoint,
    credentials: Credentials,
    method: str,
    url: str,
    *,
    headers: Iterable[tuple[str, str]],
    body: bytes | None = None,
    timeout: float,
    max_bytes: int,
) -> Response:
    url, headers = credentials.added_to(url, headers)
    reach = endpoint.connection.reach
    response = fetch(
        method, url, reach=reach, timeout=timeout, headers=headers, body=body, max_bytes=max_bytes
    )
    if credentials.tokens:
        note_answer(credentials.tokens, response.status)
    return response


@contextmanager
def addresses_withheld(endpoint: Endpoint | None, role: str = "the server") -> Iterator[None]:
    """A requester is not told where calls go."""
    try:
        yield
    except CallFailed as failure:
        urls = {endpoint.connection.server: role} if endpoint else {}
        if endpoint and endpoint.oauth:
            urls |= dict.fromkeys((endpoint.oauth.token_url, endpoint.oauth.refresh_url), "the issuer")
        raise type(failure)(withheld(failure.message, urls), code=failure.code) from None
