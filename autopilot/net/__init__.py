"""The guarded HTTP client, through which every outbound request of the node goes."""

from autopilot.net.addresses import Reach, check_url, is_local, origin_of
from autopilot.net.client import GuardedClient, fetch, stream
from autopilot.net.redaction import redact, withheld
from autopilot.net.responses import Response, Stream

__all__ = [
    "GuardedClient",
    "Reach",
    "Response",
    "Stream",
    "check_url",
    "fetch",
    "is_local",
    "origin_of",
    "redact",
    "stream",
    "withheld",
]
