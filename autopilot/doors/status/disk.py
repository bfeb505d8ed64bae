"""A disk that is nearly full, or soon will be.

It goes by the free space itself and not by the size of calls, so files, logs and retention all count.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress

from autopilot.doors.status.problem import Problem
from autopilot.home import home_path, write_private
from autopilot.invocations.space import free_bytes
from autopilot.text import plural

LOW_DISK_BYTES = 100 << 20
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
# By the seconds between samples: how far ahead they are trusted. A flood shows soon, and a creep early.
_HORIZONS = {20: _HOUR, 20 * _MINUTE: _DAY, _DAY: 14 * _DAY}
_SAMPLES_FILE = "free-space.json"
_CURE = "Free some space, or keep inputs and outputs for less long: `bnw node retention DAYS`."

Samples = dict[str, list[tuple[float, int]]]  # By the seconds between them: the last times and free bytes.


def note_free_space() -> None:
    """The running node repeats this."""
    samples, now = _samples(), time.time()
    due = [str(step) for step in _HORIZONS if not any(0 <= now - at < step for at, _ in samples[str(step)])]
    for step in due:
        samples[step] = [*samples[step][-2:], (now, free_bytes())]
    if due:
        with suppress(OSError):  # The disk is full by now, which shows without samples.
            write_private(home_path(_SAMPLES_FILE), json.dumps({"version": 1, **samples}).encode())


def disk_problems() -> Iterator[Problem]:
    if not home_path().is_dir():
        return
    free, now, samples = free_bytes(), time.time(), _samples()
    if free < LOW_DISK_BYTES:
        yield Problem("low_disk", f"Only {free >> 20} MiB are free on the disk of {home_path()}. {_CURE}")
        return
    for step, horizon in _HORIZONS.items():
        if free < (rate := _steady_loss(samples[str(step)], now, free)) * horizon:
            yield Problem(
                "disk_filling",
                f"The disk of {home_path()} will be full in about {_span(free / rate)}: it has "
                f"{free >> 20:,} MiB free, and loses {rate * _HOUR / (1 << 20):,.0f} MiB an hour. {_CURE}",
            )
            return


def _steady_loss(samples: list[tuple[float, int]], now: float, free: int) -> float:
    """In bytes a second. The lesser of two periods, so that one large file is no trend."""
    match samples:
        case [(first, at_first), (second, at_second), _] if first < second < now:
            return min((at_first - at_second) / (second - first), (at_second - free) / (now - second))
    return 0


def _span(seconds: float) -> str:
    unit, name = (
        (_DAY, "day")
        if seconds >= 2 * _DAY
        else (_HOUR, "hour")
        if seconds >= 2 * _HOUR
        else (_MINUTE, "minute")
    )
    return plural(max(round(seconds / unit), 1), name)


def _samples() -> Samples:
    with suppress(OSError, ValueError, LookupError, TypeError):
        stored = json.loads(home_path(_SAMPLES_FILE).read_bytes())
        return {str(step): [(float(at), int(free)) for at, free in stored[str(step)]] for step in _HORIZONS}
    return {str(step): [] for step in _HORIZONS}
