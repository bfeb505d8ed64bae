"""The addresses in a client's request: where its code may be sent, and what its token is for."""

import re
from urllib.parse import urlsplit

from ada_url import URL
from django.conf import settings

from autopilot.home import mcp_url

_PLAIN = re.compile(r'[!"$-\[\]-~]{1,1000}')  # ASCII without a space, a fragment or a backslash.
_LOOPBACK = re.compile(r"\Ahttp://(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?(?=[/?]|\Z)")
# Any other scheme but https opens the program that has claimed it, as cursor:// does.
_NO_PROGRAM = re.compile(r"(about|blob|data|file|filesystem|ftp|http|javascript|vbscript|wss?):")


def parsed(address: str) -> URL | None:
    """As a browser reads it. None if that may not be what a person reads."""
    if not _PLAIN.fullmatch(address):
        return None
    try:
        urlsplit(address)
        url = URL(address)
    except ValueError:
        return None
    is_whole = address.lower().startswith(f"{url.protocol}/{'/' if url.host else ''}")
    return url if is_whole and not (url.username or url.password) else None


def is_redirect_uri(address: str) -> bool:
    url = parsed(address)
    return url is not None and (is_loopback(address) or not _NO_PROGRAM.fullmatch(url.protocol))


def is_loopback(address: str) -> bool:
    return _LOOPBACK.match(address) is not None


def is_same_redirect(registered: str, asked: str) -> bool:
    """Exactly, but for the port on loopback, where a program takes whichever is free."""
    return is_redirect_uri(asked) and _LOOPBACK.sub(r"http://\1", registered) == _LOOPBACK.sub(
        r"http://\1", asked
    )


def is_this_resource(address: str) -> bool:
    """Without a public address, each name of loopback is this node's."""
    url, own = parsed(address), URL(mcp_url())
    if url and not settings.BNW_PUBLIC_URL and is_loopback(url.href):
        url.hostname = own.hostname
    return url is not None and url.href.removesuffix("/") == own.href
