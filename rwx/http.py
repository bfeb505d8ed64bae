"""The HTTP client that `rwx` asks its caller for, and a plain one for callers who have none."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


class Answer(Protocol):
    @property
    def status(self) -> int: ...

    @property
    def headers(self) -> Mapping[str, str]:
        """By lower-case name, with repeated fields joined by commas."""

    @property
    def body(self) -> bytes: ...


class Client(Protocol):
    def __call__(
        self,
        method: str,
        url: str,
        *,
        timeout: float,
        headers: Mapping[str, str],
        body: bytes | None,
        max_bytes: int,
    ) -> Answer:
        """Makes one request and follows no redirect. Any exception means that no usable answer came."""


@dataclass(frozen=True)
class PlainAnswer:
    status: int
    headers: Mapping[str, str]
    body: bytes


def plain_client(
    method: str, url: str, *, timeout: float, headers: Mapping[str, str], body: bytes | None, max_bytes: int
) -> PlainAnswer:
    """A `Client` that dials whatever a name resolves to. A server should pass one that checks addresses."""
    import httpx

    deadline = time.monotonic() + timeout
    # An answer that is not compressed cannot unpack to more than the limit.
    headers = {**headers, "Accept-Encoding": "identity"}
    with httpx.stream(method, url, headers=headers, content=body, timeout=timeout) as response:
        content = bytearray()
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > max_bytes:
                raise OSError(f"The answer is over the limit of {max_bytes:,} bytes.")
            if time.monotonic() > deadline:
                raise TimeoutError(f"The answer took more than {timeout:.0f} seconds.")
        return PlainAnswer(response.status_code, dict(response.headers), bytes(content))
