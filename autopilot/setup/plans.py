"""Planning a change, and applying it.

A plan is the change itself, made in a transaction and then undone. So it cannot promise what applying would
refuse, and the calls that it names are found by the very code that would start them.
"""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from autopilot.access.terms import Terms
from autopilot.errors import Conflict
from autopilot.invocations.admission import reconsider
from autopilot.invocations.reading import invocations_of
from autopilot.models import PENDING, Invocation, WaitingFor
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.services.secrets import as_if_stored, store_secrets, stored_secret_names
from autopilot.setup.changes import Change, Comparison, secret_changes
from autopilot.store import write
from autopilot.terms_version import as_one_change

Report = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    id: str  # The same for as long as the change would do the same, to the same terms.
    changes: list[Change]
    starts: list[Invocation]
    ends: list[Invocation]
    report: Report  # The action's own answer.
    applied: bool

    @property
    def loosens(self) -> bool:
        return any(each.loosens for each in self.changes)

    def as_json(self) -> dict[str, Any]:
        return self.report | {
            "plan": self.id,
            "dry_run": not self.applied,
            "changes": [asdict(each) for each in self.changes],
            "starts": [each.id for each in self.starts],
            "ends": [each.id for each in self.ends],
        }


class _Undo(Exception):
    pass


@dataclass(frozen=True)
class Action:
    """A change that someone wants. Nothing happens until it is applied."""

    by: Actor
    make: Callable[[], Report]  # Runs inside the transaction, so slow work is done beforehand.
    secrets: Mapping[str, str] = field(default_factory=dict)  # To store with it. An empty value removes one.
    unapplied: Callable[[Report], Report] = dict  # Leaves out of its report what was undone.
    only_if_it_changes: bool = False  # Otherwise it is undone, and leaves nothing in the audit trail.
    person_id: str | None = None  # Whose own affair it is. Anything else is for owners only.

    def __post_init__(self) -> None:
        self.by.check_is(self.person_id)

    def plan(self) -> Plan:
        return self.apply_if(lambda _plan: False)

    def apply(self, planned: str = "", *, dry_run: bool = False) -> Plan:
        """`planned` is the id of a plan that was seen before."""
        plan = self.apply_if(lambda plan: not dry_run and planned in ("", plan.id))
        if planned not in ("", plan.id):
            raise Conflict(
                "The terms or the waiting calls have changed since that plan was made, so nothing was done. "
                "Make the plan again.",
                code="stale_plan",
            )
        return plan

    def apply_if(self, accept: Callable[[Plan], bool]) -> Plan:
        with suppress(_Undo), write():
            plan = self._rehearse()
            if not accept(plan):
                plan = replace(plan, report=self.unapplied(plan.report), applied=False)
                raise _Undo
            if self.only_if_it_changes and not plan.changes:
                raise _Undo
            store_secrets(self.secrets)
        return plan

    def _rehearse(self) -> Plan:
        (by := self.by.now()).check_is(self.person_id)
        reconsider(Invocation.objects.all())  # What the passing of time does is not this plan's doing.
        before, stored = Terms(), stored_secret_names()
        seen = invocations_of(by.identity).incoming()
        pending = seen.filter(state__in=PENDING).for_listing().order_by("created_at")
        waiting = list(pending)
        with as_if_stored(self.secrets), as_one_change():
            report = self.make()
            for name, value in self.secrets.items():
                audit.record(self.by, "secret.set" if value else "secret.remove", name)
        now = {each.id: each for each in pending.all()}
        still = [(each, now[each.id]) for each in waiting if each.id in now]
        starts = [new for old, new in still if old.waiting_for != WaitingFor.SLOT == new.waiting_for]
        held = [(old, new) for old, new in still if new.waiting_for != WaitingFor.SLOT]
        comparison = Comparison(before, Terms())
        changes = [*comparison.changes(held), *secret_changes(self.secrets, stored)]
        read = repr((changes, [each.id for each in starts], comparison.read()))
        ends = [each for each in waiting if each.id not in now]
        return Plan(hashlib.sha256(read.encode()).hexdigest()[:16], changes, starts, ends, report, True)
