"""Finding past calls, the same way in every door."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from django.db.models import Q
from django.utils import timezone

from autopilot.errors import Invalid
from autopilot.invocations.fields import texts_in, with_small_inputs
from autopilot.invocations.outcomes import OUTCOMES, having_outcome
from autopilot.invocations.payloads import input_of
from autopilot.invocations.reading import asked_by, for_tool
from autopilot.lookup import with_id_prefix
from autopilot.models import Identity, Invocation
from autopilot.models.capabilities import LETTERS
from autopilot.models.invocations import InvocationQuerySet
from autopilot.options import Option, Settings
from autopilot.schemas import compact_json
from autopilot.text import shorten

_TIME = "A date, a time such as 2026-03-01T14:30 (UTC by default), or an age such as 90m, 2h or 7d."
HISTORY_FILTERS = (
    Option("search", "text", "Id or input", "The start of a call's id, or words of its input.", "WORDS"),
    Option("tool", "text", "Tool or API", "A part of a tool's name, or an API's name.", "NAME"),
    Option("requester", "text", "Asked by", "A name or an id, also of one that was removed.", "NAME"),
    Option("outcome", "text", "State", "As the console shows it.", choices=list(OUTCOMES)),
    Option("status", "integer", "Status", "The HTTP status that the API answered with.", range=(100, 999)),
    Option("letter", "text", "Letter", choices=LETTERS),
    Option("since", "text", "Since", _TIME, "TIME"),
    Option("until", "text", "Until", _TIME, "TIME"),
)

# Inputs are sealed, so no index can find them, and a search opens them one by one.
MOST_SEARCHED = 5000
_MOST_SEARCHED_BYTES = 32 << 20
_AGE = re.compile(r"(\d{1,5}) ?([mhd])")
_MINUTES = {"m": 1, "h": 60, "d": 24 * 60}


@dataclass(frozen=True)
class Found:
    calls: list[Invocation]  # The newest first, and fit for `small_fields`.
    last: Invocation | None = None  # There may be more among those older than this one.
    gave_up: bool = False  # The search stopped there, at its limit.


def find_calls(
    among: InvocationQuerySet, asked: Settings, limit: int, zone: tzinfo = UTC, viewer: Identity | None = None
) -> Found:
    rows = with_small_inputs(_filtered(among, asked, zone, viewer).for_listing()).order_by(
        "-created_at", "-id"
    )
    words = [word.strip('":,') for word in (asked.get("search") or "").casefold().split()]
    if len(words) == 1 and len(words[0]) >= 8 and (by_id := list(with_id_prefix(rows, words[0])[:limit])):
        return Found(by_id)
    if words:
        return _searched(rows, words, limit)
    calls = list(rows[: limit + 1])
    return Found(calls[:limit], calls[limit - 1] if len(calls) > limit else None)


def _filtered(
    rows: InvocationQuerySet, asked: Settings, zone: tzinfo, viewer: Identity | None
) -> InvocationQuerySet:
    for option in HISTORY_FILTERS:
        if asked.get(option.name) not in (None, ""):
            option.check(asked[option.name])
    rows = for_tool(asked_by(rows, asked.get("requester"), viewer), asked.get("tool"), in_part=True)
    if outcome := asked.get("outcome"):
        rows = rows.filter(having_outcome(outcome))
    if (asked.get("status") or 0) >= 400:
        rows = rows.filter(answered_error=True)  # Which has an index.
    if since := asked.get("since"):
        rows = rows.filter(created_at__gte=moment_of(since, zone))
    if until := asked.get("until"):
        rows = rows.filter(created_at__lte=moment_of(until, zone, end_of_day=True))
    columns = {"state": "state", "status": "status", "letter": "revision__letter", "before": "created_at__lt"}
    return rows.filter(Q(**{column: asked[name] for name, column in columns.items() if asked.get(name)}))


def moment_of(text: str, zone: tzinfo = UTC, *, end_of_day: bool = False) -> datetime:
    text = text.strip()
    if age := _AGE.fullmatch(text):
        return timezone.now() - timedelta(minutes=int(age[1]) * _MINUTES[age[2]])
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text)
        if end_of_day and len(text) <= len("2026-03-01"):
            moment += timedelta(days=1, microseconds=-1)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    raise Invalid(f"{shorten(text, 40)} is not a time. Give {_TIME[0].lower()}{_TIME[1:]}")


def _searched(rows: InvocationQuerySet, words: list[str], limit: int) -> Found:
    ids = list(rows.values_list("id", flat=True)[: MOST_SEARCHED + 1])
    calls: list[Invocation] = []
    opened, last = 0, None
    for start in range(0, len(ids), 100):
        for call in rows.filter(id__in=ids[start : start + 100]):
            if len(calls) == limit or start >= MOST_SEARCHED or opened > _MOST_SEARCHED_BYTES:
                return Found(calls, last, gave_up=len(calls) < limit)
            if small := vars(call)["small_input"]:
                call.sealed_input = small
            text = "" if call.purged else _searchable(input_of(call))
            if all(word in text or (len(word) >= 4 and call.id.startswith(word)) for word in words):
                calls.append(call)
            opened, last = opened + len(text), call
    return Found(calls)


def _searchable(tool_input: object) -> str:
    return " ".join(
        [compact_json(tool_input).decode(), *(text for _, text in texts_in(tool_input))]
    ).casefold()
