"""URLs as browsers read them (WHATWG), and who owns a host name."""

from functools import cache
from typing import TYPE_CHECKING

from ada_url import URL

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


def http_url(text: str, base: str | None = None) -> URL | None:
    """The parsed URL, or None unless it is a valid http or https one."""
    try:
        url = URL(text, base)
    except ValueError:
        return None
    return url if url.protocol in ("http:", "https:") else None


def shown(url: URL) -> str:
    """A URL for messages and files: without the userinfo and query, where keys are put."""
    return url.origin + url.pathname


def registered_domain(hostname: str) -> str | None:
    """`a.b.example.co.uk` gives `example.co.uk`. A public suffix itself gives None."""
    return _public_suffixes().privatesuffix(hostname)


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
