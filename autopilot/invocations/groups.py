"""The queue by requester and tool, and what the requests of a group have in common."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice, zip_longest
from typing import TypeVar

from autopilot.errors import Invalid
from autopilot.invocations.fields import Field, small_fields, with_small_inputs
from autopilot.invocations.reading import add_repeats, asked_by, for_tool
from autopilot.invocations.rights import decided_by, needs_another
from autopilot.models import PENDING, UNFINISHED, Identity, Invocation, Role, WaitingFor
from autopilot.text import shorten

Item = TypeVar("Item")

# What a row of a list shows of an input.
_MOST_CHARACTERS = 1500
_MOST_LINES = 40


@dataclass(frozen=True)
class Place:
    """All of a request that decides where it stands in the queue, and how it looks there."""

    id: str
    requester: str
    role: str
    capability: str
    state: str
    waiting_for: str
    revision: str
    created_at: datetime


_PLACE = (
    "id",
    "requester",
    "requester__role",
    "capability",
    "state",
    "waiting_for",
    "revision",
    "created_at",
)


@dataclass(frozen=True)
class Row:
    invocation: Invocation
    fields: list[Field]
    is_whole: bool  # With what its group has in common, the fields are all of its input.
    needs_another: bool = False  # Than its reader, to approve it.

    @property
    def is_open(self) -> bool:
        return self.invocation.is_pending and self.invocation.waiting_for != WaitingFor.SLOT

    @property
    def can_run(self) -> bool:
        return self.is_whole and not self.needs_another and self.invocation.waiting_for == WaitingFor.PROVIDER


@dataclass
class Group:
    """One requester's requests for one tool, the oldest first."""

    places: list[Place]
    rows: list[Row] = field(default_factory=list)  # Of those that were opened.
    common: list[Field] = field(default_factory=list)

    @property
    def first(self) -> Invocation:
        return self.rows[0].invocation

    @property
    def unshown(self) -> list[Place]:
        shown = {row.invocation.id for row in self.rows}
        return [each for each in self.places if each.id not in shown and each.state in PENDING]


def groups(
    requester: str | None = None,
    tool: str | None = None,
    *,
    kept: Collection[str] = (),
    viewer: Identity | None = None,
) -> list[Group]:
    """Those that wait for the owner first, and strangers' last. Requesters take turns, so none hides another.

    `kept` names requests that hold their place although they have been decided.
    """
    theirs = Invocation.objects.incoming().filter(decided_by(viewer))
    rows = for_tool(asked_by(theirs, requester, viewer), tool, viewer).values_list(*_PLACE)
    # Asked apart, since with an OR the database would read the whole history.
    places = {
        values[0]: Place(*values)
        for some in (rows.filter(state__in=UNFINISHED), rows.filter(id__in=kept))
        for values in some
    }
    found = defaultdict(list)
    for place in sorted(places.values(), key=lambda each: each.created_at):
        found[place.requester, place.capability].append(place)
    turns: Counter[tuple[object, ...]] = Counter()

    def rank(places: list[Place]) -> tuple[object, ...]:
        needs_owner = any(each.waiting_for == WaitingFor.PROVIDER or each.id in kept for each in places)
        kind = (places[0].role == Role.STRANGER, not needs_owner)
        turns[kind, places[0].requester] += 1
        return (*kind, turns[kind, places[0].requester])

    return [Group(places) for places in sorted(found.values(), key=rank)]


def named_or_matching(
    ids: Sequence[str], requester: str | None, tool: str | None, viewer: Identity | None = None
) -> Sequence[str]:
    """The requests to decline."""
    if bool(ids) == bool(requester or tool):
        raise Invalid("Give either ids, or a requester, a tool or both.", code="usage")
    return ids or [each.id for group in groups(requester, tool, viewer=viewer) for each in group.unshown]


def fair_share(of: Sequence[Group], limit: int) -> set[str]:
    """The ids of that many requests: from each requester in turn, and from each of its groups in turn."""
    by_requester = defaultdict(list)
    for group in of:
        by_requester[group.places[0].requester].append(group.places)
    return {place.id for place in islice(_in_turn(map(_in_turn, by_requester.values())), limit)}


def open_rows(of: Sequence[Group], ids: Collection[str], viewer: Identity | None = None) -> list[Group]:
    """Gives the groups their rows for these requests. Returns those that have any."""
    chosen = Invocation.objects.filter(id__in=ids).select_related("requester", "revision", "capability")
    opened = {each.id: each for each in add_repeats(with_small_inputs(chosen), viewer)}
    for group in of:
        rows = [_row(opened[place.id], viewer) for place in group.places if place.id in opened]
        whole = [row.fields for row in rows if row.is_whole]
        common = set(whole[0]).intersection(*whole[1:]) if len(whole) > 1 else set()
        group.common = [each for each in whole[0] if each in common] if common else []
        group.rows = [
            replace(row, fields=[each for each in row.fields if each not in common]) if row.is_whole else row
            for row in rows
        ]
    return [group for group in of if group.rows]


def _row(invocation: Invocation, viewer: Identity | None) -> Row:
    if (all_fields := small_fields(invocation)) is None:
        return Row(invocation, [], False)
    fields = list(islice(all_fields, _MOST_LINES + 1))
    lines = len(fields) + sum(each.text.count("\n") for each in fields if each.text)
    if lines <= _MOST_LINES and sum(len(str(each)) for each in fields) <= _MOST_CHARACTERS:
        return Row(invocation, fields, True, bool(viewer and needs_another(viewer, invocation)))
    return Row(
        invocation, [Field(shorten(each.name, 60), shorten(each.json, 60)) for each in fields[:5]], False
    )


def _in_turn(lists: Iterable[Iterable[Item]]) -> Iterable[Item]:
    return (item for turn in zip_longest(*lists) for item in turn if item is not None)
