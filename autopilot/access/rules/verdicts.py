"""What the rules that cover a tool make of one call."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import ROUND_UP, Decimal
from functools import cache
from typing import Any, Self

from django.db.models import Q
from django.utils import timezone

from autopilot.access.rules.expressions import Evaluator, Unevaluable, compile_cel
from autopilot.models import Capability, Identity, Invocation, Mode, Role, Service
from autopilot.models.rules import Rule, Then

MAX_AMOUNT = 10**15
_DENIED = "The provider's rules do not allow this call."
_MOST_KEPT = 512
_rulebooks: dict[str, "Rulebook"] = {}


@dataclass(frozen=True)
class Verdict:
    """All but its amounts is stored with the call."""

    rules_version: str = ""
    verdict: str = ""  # run, ask or deny; empty if no rule matched.
    rule: str = ""
    rule_note: str = ""  # For a denial what the requester is told, and else for the owner.
    amounts: Mapping[Rule, Decimal] = field(default_factory=dict)  # What it counts in each budget.
    other_approver: bool = False  # Its requester's own person cannot approve it.

    @classmethod
    def of(cls, invocation: Invocation) -> Self:
        return cls(**{name: getattr(invocation, name) for name in cls().fields})

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "amounts"}

    def is_for(self, tool: Capability) -> bool:
        return self.rules_version == _version_with(tool.rules_version, tool)

    def runs_unasked(self, tool: Capability, *, always_asks: bool) -> bool:
        """`run` stands in for an approval, and for nothing else."""
        if always_asks or self.verdict in (Then.ASK, Then.DENY):
            return False
        return tool.effective_mode == Mode.AUTO or (self.verdict == Then.RUN and tool.mode != Mode.MANUAL)


class Rulebook:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.version = version_of_rules(rules)
        self._rules = [
            (
                rule,
                compile_cel(rule.when) if rule.when else None,
                compile_cel(rule.sum, is_sum=True) if rule.sum else None,
            )
            for rule in sorted(rules, key=str)
        ]
        self._evaluator = Evaluator([each for _, *expressions in self._rules for each in expressions if each])

    def judge(self, tool: Capability, requester: Identity, tool_input: object, now: datetime) -> Verdict:
        facts = {**tool_facts(tool), **requester_facts(requester), "now": now}
        evaluation = self._evaluator.on(tool_input, facts)
        matched: dict[str, tuple[str, str]] = {}
        amounts, other_approver = {}, False
        for rule, condition, amount in self._rules:
            if not (rule.holds_at(now) and rule.is_for(requester)):
                continue
            try:
                if condition and not _truth(evaluation.value_of(condition)):
                    continue
                if amount:
                    amounts[rule] = _amount(evaluation.value_of(amount))
                else:
                    matched.setdefault(
                        rule.then, (rule.name, rule.reason or _DENIED * (rule.then == Then.DENY))
                    )
            except Unevaluable as problem:
                if rule.then != Then.RUN:
                    matched.setdefault(Then.ASK, (rule.name, f"It cannot be evaluated: {problem}."))
            other_approver |= rule.other_approver
        then = next((each for each in reversed(Then.values) if each in matched), "")
        version = _version_with(self.version, tool)
        return Verdict(version, then, *matched.get(then, ("", "")), amounts, other_approver)


def verdict_on(tool: Capability, requester: Identity, tool_input: object) -> Verdict:
    """Reads the database only when the tool's rules have changed."""
    if not tool.rules_version:
        return Verdict()
    if (rulebook := _rulebooks.get(tool.rules_version)) is None:
        if len(_rulebooks) >= _MOST_KEPT:
            _rulebooks.clear()
        service = Service.objects.filter(id=tool.service_id or 0).values("name")
        rulebook = Rulebook(
            list(Rule.objects.filter(service__in=service, operation__in=("", tool.operation)))
        )
        _rulebooks[rulebook.version] = rulebook
    return rulebook.judge(tool, requester, tool_input, timezone.now())


def covers(rule: Rule, tool: Capability) -> bool:
    return rule.service == str(tool.service) and rule.operation in ("", tool.operation)


def version_of_rules(rules: Iterable[Rule]) -> str:
    facts = sorted(
        repr([getattr(rule, each.attname) for each in Rule._meta.concrete_fields]) for rule in rules
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16] if facts else ""


def index_rules() -> None:
    """Give each tool the version of its rules, after any change of terms. Call inside `write()`."""
    Rule.objects.exclude(holder__removed_at=None).delete()
    by_place = defaultdict(list)
    for rule in Rule.objects.all():
        by_place[rule.service, rule.operation].append(rule)
    covered = Q(service__name__in={service for service, _ in by_place}) | ~Q(rules_version="")
    tools = Capability.objects.filter(covered).values_list(
        "id", "service__name", "operation", "rules_version"
    )
    version, unused, stale = cache(lambda *rules: version_of_rules(rules)), {*by_place}, defaultdict(list)
    for tool, service, operation, known in tools:
        places = [(service, ""), (service, operation)]
        unused.difference_update(places)
        if (now := version(*(rule for place in places for rule in by_place.get(place, ())))) != known:
            stale[now].append(tool)
    for now, ids in stale.items():
        Capability.objects.filter(id__in=ids).update(rules_version=now)
    # What waits for its tool to come back must not be a rule that loosens.
    Rule.objects.filter(
        id__in=[rule.id for place in unused for rule in by_place[place]], then=Then.RUN
    ).delete()


def _version_with(rules_version: str, tool: Capability) -> str:
    return rules_version and rules_version + tool.revision_id[:16]


def tool_facts(tool: Capability) -> dict[str, object]:
    method, _, path = tool.operation.partition(" ")
    return {
        "tool.name": tool.tool,
        "tool.tags": tool.tags,
        "tool.letter": tool.revision.letter,
        "tool.method": method if path.startswith("/") else "",
    }


def requester_facts(requester: Identity) -> dict[str, object]:
    return {
        "requester.name": "" if requester.role == Role.STRANGER else requester.name,
        "requester.role": str(requester.role),
        "requester.id": requester.id,
    }


def _truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise Unevaluable("its condition gives neither true nor false")
    return value


def _amount(value: object) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | float) or not value >= 0:
        raise Unevaluable("its amount is negative, or not a number")
    # Fifteen digits are what a float surely holds, so 3 times 0.1 counts as 0.3.
    exact = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
    return min(exact, Decimal(MAX_AMOUNT)).quantize(Decimal("1e-9"), ROUND_UP)
