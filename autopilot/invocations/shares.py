"""Sharing out the last of the disk: nobody's recent calls may hold more of it than is still free.

While there is plenty, this costs a call no query.
"""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.db.models.functions import Length

from autopilot.errors import TooMany
from autopilot.home import home_path
from autopilot.invocations import space
from autopilot.invocations.storage import free_for_files
from autopilot.models import Capability, Invocation

PLENTY_BYTES = 2 << 30
RECENT_CALLS = 10_000
RECORD_BYTES = 3000  # What a call takes beside its payloads.
_LOOK_SECONDS, _COUNT_SECONDS = 0.05, 30


@dataclass
class _Shares:
    """Who is over, as counted when `free` bytes were free."""

    free: int = PLENTY_BYTES
    over: frozenset[object] = frozenset()
    counted_at: float = 0
    looked_at: float = 0


_by_home: dict[Path, _Shares] = {}


def check_share(requester_id: str, service_id: object = None) -> None:
    over = _over_their_share()
    if requester_id in over or (service_id and service_id in over):
        whose = "your recent calls" if requester_id in over else "the recent calls to this service"
        raise TooMany(
            f"The node's disk is nearly full, and {whose} hold more of it than is still free. "
            "Its owner can make room with `bnw node retention DAYS`.",
            code="disk_share",
        )


def _over_their_share() -> frozenset[object]:
    shares, now = _by_home.get(home_path()) or _by_home.setdefault(home_path(), _Shares()), time.monotonic()
    if now - shares.looked_at > _LOOK_SECONDS:
        shares.looked_at, free = now, _free_bytes()
        if free >= PLENTY_BYTES:
            shares.free, shares.over = PLENTY_BYTES, frozenset()
        elif abs(free - shares.free) > shares.free // 16 or now - shares.counted_at > _COUNT_SECONDS:
            shares.free, shares.over, shares.counted_at = free, _count(free), now
    return shares.over


def _free_bytes() -> int:
    known = [space.free_bytes() if space.is_in_home() else None, free_for_files()]
    return min((each for each in known if each is not None), default=PLENTY_BYTES)


def _count(free: int) -> frozenset[object]:
    recent = Invocation.objects.order_by("-created_at").values_list(
        "requester", "capability", "file_bytes", Length("sealed_input") + Length("sealed_answer")
    )
    service_of = dict(Capability.objects.values_list("id", "service"))
    in_home = space.is_in_home()
    calls = [
        (requester, service_of.get(tool), (file or 0) + (RECORD_BYTES + payloads if in_home else 0))
        for requester, tool, file, payloads in recent[:RECENT_CALLS]
    ]
    held = Counter[object]()
    for requester, _, size in calls:
        held[requester] += size
    for requester, service, size in calls:
        if held[requester] <= free:  # Or one requester could shut a service to all the others.
            held[service] += size
    return frozenset(who for who, size in held.items() if size > free)
