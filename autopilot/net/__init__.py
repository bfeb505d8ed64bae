"""The guarded HTTP client, through which every outbound request of the node goes."""

from typing import TYPE_CHECKING

from autopilot.net.addresses import Reach, check_url, is_local, origin_of
from autopilot.net.client import GuardedClient, Response, fetch
from autopilot.net.redaction import redact, withheld

if TYPE_CHECKING:
    import httpx

__all__ = [
    "GuardedClient",
    "Reach",
    "Response",
    "check_url",
    "client_for",
    "fetch",
    "is_local",
    "origin_of",
    "redact",
    "withheld",
]


def client_for(reach: Reach) -> "httpx.Client":
    """The same guard behind httpx's interface, for libraries that want a client. Answers do not stream."""
    from autopilot.net.transport import build_client  # httpx is slow to import, and calls do not need it.

    return build_client(reach)
