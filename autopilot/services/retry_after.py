"""Telling a caller when a server wants to be asked again."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from django.utils import timezone

from autopilot.text import plural

RETRY_STATUSES = (429, 503)
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")


def retry_advice(status: int, headers: Mapping[str, str]) -> str:
    """Empty unless it is a 429 or a 503 with a `Retry-After` that can be read."""
    if status not in RETRY_STATUSES:
        return ""
    now = timezone.now().replace(microsecond=0)
    if (moment := _moment(headers.get("retry-after", "").strip(), now)) is None:
        return ""
    seconds = int((moment - now).total_seconds())
    when = f"in {plural(seconds, 'second')}, at {moment:%Y-%m-%d %H:%M:%S} UTC" if seconds > 0 else "now"
    return (
        f"The server {'is limiting requests' if status == 429 else 'is unavailable'}, and its Retry-After "
        f"says to try again {when}. The node never sends a call again: to retry, make a new call."
    )


def _moment(value: str, now: datetime) -> datetime | None:
    if _SECONDS.fullmatch(value):
        return now + timedelta(seconds=math.ceil(float(value)))
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(value)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return None
