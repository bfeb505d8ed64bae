"""The guarded client behind httpx's interface."""

import logging
from functools import lru_cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx

from autopilot.net.addresses import Reach
from autopilot.net.client import fetch

_DEFAULT_SECONDS = 30.0
_MAX_BYTES = 16 * 1024 * 1024

# httpx logs each URL at INFO, and a query may hold a key.
logging.getLogger("httpx").addFilter(lambda record: record.levelno > logging.INFO)


class GuardedTransport(httpx.BaseTransport):
    """The read timeout is the deadline of the whole exchange. Failures are the node's own, not httpx's."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        answer = fetch(
            request.method,
            str(request.url),
            reach=self._reach,
            timeout=request.extensions.get("timeout", {}).get("read") or _DEFAULT_SECONDS,
            headers=request.headers.multi_items(),
            body=request.read() or None,
            max_bytes=_MAX_BYTES,
        )
        headers = httpx.Headers(answer.headers, encoding="utf-8")
        return httpx.Response(answer.status, headers=headers, content=answer.body)


@lru_cache(maxsize=64)
def build_client(reach: Reach) -> httpx.Client:
    return httpx.Client(
        transport=GuardedTransport(reach),
        timeout=_DEFAULT_SECONDS,
        trust_env=False,
        headers={"User-Agent": "bnw", "Accept-Encoding": "gzip"},
        # A jar that accepts nothing: otherwise one caller's cookies would be replayed for the next.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )
