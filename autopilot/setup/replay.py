"""Trying rules before they bite: on the stored calls, or on a file of cases. Nothing is changed or sent."""

from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import cache

from autopilot.access.backend import backend_for
from autopilot.access.capabilities import find_capability
from autopilot.access.rules.budgets import PERIODS, Ledger, account_of
from autopilot.access.rules.verdicts import Rulebook, Verdict, covers
from autopilot.access.terms import Terms
from autopilot.errors import InputRefused, Invalid
from autopilot.invocations.payloads import input_of
from autopilot.models import Capability, Identity, Invocation
from autopilot.models.rules import Rule, Then
from autopilot.options import Option, Settings, merged, only
from autopilot.people.actors import Actor
from autopilot.people.identities import find_identity
from autopilot.queries import row_of
from autopilot.setup.plans import Report
from autopilot.setup.reading import YamlFile
from autopilot.setup.rules import RULE_OPTIONS, check_rule, find_rule, wanted_rule
from autopilot.text import plural

TRIAL_OPTIONS = (
    Option("without", "texts", "Rules to leave out", "", "NAME"),
    Option("last", "integer", "How many of the latest calls to replay", "By default 400.", range=(1, 10_000)),
)
_WAS = {
    "approved": "that you approved",
    "declined": "that you declined",
    "ran": "that ran unasked",
    "denied": "that a rule denied",
    "undecided": "that nobody decided",
}
_WOULD = {"run": "would have run", "ask": "would have asked", "deny": "would have been denied"}
_TEXT = {"type": "string"}
_CASE = {
    "tool": _TEXT,
    "input": {"type": "object"},
    "requester": _TEXT,
    "at": _TEXT,
    "expect": {"enum": Then.values},
    "rule": _TEXT,
}
_CASES = {
    "type": "object",
    "required": ["version", "cases"],
    "additionalProperties": False,
    "properties": {
        "version": {"const": 1},
        "cases": {
            "type": "array",
            "minItems": 1,
            "items": {
                "type": "object",
                "required": ["tool", "expect"],
                "additionalProperties": False,
                "properties": _CASE,
            },
        },
    },
}


class _Trial(Ledger):
    """Judges calls in the order of their times, with budgets that count only those calls."""

    def __init__(self, rules: Sequence[Rule], terms: Terms) -> None:
        self._terms, self._now = terms, terms.now
        self._rulebook = cache(lambda tool: Rulebook([each for each in rules if covers(each, tool)]))
        self._counted: defaultdict[tuple[str, str], deque[tuple[datetime, Decimal]]] = defaultdict(deque)
        super().__init__()

    def judge(
        self,
        tool: Capability,
        requester: Identity,
        tool_input: object,
        at: datetime,
        *,
        approved: bool = False,
    ) -> tuple[str, str]:
        """Run, ask or deny, and the rule that says so. Grants are taken as given."""
        self._now, asks = at, self._terms.access(requester, tool).always_asks
        verdict = self._rulebook(tool).judge(tool, requester, tool_input, at)
        if verdict.runs_unasked(tool, always_asks=asks):
            verdict = self.checked(verdict, requester.spender_id)
        otherwise = "deny" if verdict.verdict == Then.DENY else "ask"
        fate = "run" if verdict.runs_unasked(tool, always_asks=asks) else otherwise
        if fate == "ask" and approved:
            self.promise(verdict, requester.spender_id)
        return fate, verdict.rule if verdict.verdict == fate else ""

    def promise(self, verdict: Verdict, requester: str) -> None:
        super().promise(verdict, requester)
        for rule, amount in verdict.amounts.items():
            self._counted[account_of(rule, requester)].append((self._now, amount))

    def spent(self, rule: Rule, requester: str) -> Decimal:
        account = account_of(rule, requester)
        while self._counted[account] and self._counted[account][0][0] <= self._now - PERIODS[rule.per]:
            self._promised[account] -= self._counted[account].popleft()[1]
        return self._promised[account]


def replay(name: str, given: Settings, *, by: Actor) -> Report:
    """With a change, the calls that it would treat otherwise than today's rules. Without one, all of them."""
    name = _name_in(name, given)
    terms, rules, notes = _rules_with(name, given, by)
    touched = [
        each for each in (*terms.rules.values(), *rules) if each.name in (name, *given.get("without", ()))
    ]
    tools = {
        key: each
        for key, each in terms.tools.items()
        if not touched or any(covers(rule, each) for rule in touched)
    }
    stored = (
        Invocation.objects.filter(capability__in=list(tools), purged=False)
        .exclude(sealed_input=b"")
        .exclude(error_code__in=(InputRefused.code, "barred"))
    )
    calls = list(
        stored.for_listing().order_by("-created_at")[: merged({}, given, TRIAL_OPTIONS).get("last", 400)]
    )
    before, after = _Trial(_live(terms), terms), _Trial(rules, terms)
    outcomes = defaultdict(list)
    for call in reversed(calls):
        was = _what_became_of(call)
        facts = (
            tools[str(call.capability_id)],
            call.requester,
            input_of(row_of(Invocation, call.id)),
            call.created_at,
        )
        old, new = (each.judge(*facts, approved=was == "approved")[0] for each in (before, after))
        if old != new or not touched:
            outcomes[was, new].append(call.id)
    rows = [
        {
            "was": was,
            "would": would,
            "count": len(ids),
            "ids": ids[::-1],
            "in_words": f"{len(ids):,} {_WAS[was]} {_WOULD[would]}",
        }
        for (was, would), ids in sorted(outcomes.items())
    ]
    told = "; ".join(str(row["in_words"]) for row in rows) or "none would have gone otherwise"
    summary = (
        f"Of the last {plural(len(calls), 'call')}, {told}."
        if calls
        else "No stored call is covered by this."
    )
    return {"calls": len(calls), "outcomes": rows, "summary": summary, "notes": notes}


def try_cases(file_name: str, data: bytes, name: str, given: Settings, *, by: Actor) -> Report:
    """Each case stands alone, with nothing spent."""
    terms, rules, notes = _rules_with(_name_in(name, given), given, by)
    file, failures = YamlFile(file_name, data, _CASES), []
    for number, case in enumerate(file.content["cases"]):
        with file.at("cases", number):
            tool, tool_input = find_capability(case["tool"]), case.get("input", {})
            backend_for(tool.revision.kind).prepare(tool.revision, tool_input)
            requester, at = find_identity(case.get("requester", "owner")), _time(case.get("at"), terms.now)
            got, rule = _Trial(rules, terms).judge(tool, requester, tool_input, at)
        if (got, rule) != (case["expect"], case.get("rule", rule)):
            expected = case["expect"] + (f" by {case['rule']}" if "rule" in case else "")
            words = f"{tool}: expected {expected}, got {got}{f' by {rule}' if rule else ''}."
            failures.append(
                {"line": file.line_of(["cases", number]), "got": got, "rule": rule or None, "in_words": words}
            )
    count = len(file.content["cases"])
    return {
        "cases": count,
        "failures": failures,
        "summary": f"{count - len(failures):,} of {plural(count, 'case')} passed.",
        "notes": notes,
    }


def _name_in(name: str, given: Settings) -> str:
    """A rule that is only tried needs no name."""
    return name or ("on trial" if only(given, RULE_OPTIONS) else "")


def _rules_with(name: str, given: Settings, by: Actor) -> tuple[Terms, list[Rule], list[str]]:
    by.check_owner()
    terms, gone = Terms(), {name, *(find_rule(each).name for each in given.get("without", ()))}
    rules = [each for each in _live(terms) if each.name not in gone]
    if not name:
        return terms, rules, []
    rule = wanted_rule(name, given)
    rule.id = rule.id or 0  # Rules are told apart by their ids.
    return terms, [*rules, rule], check_rule(rule)


def _live(terms: Terms) -> list[Rule]:
    return [each for each in terms.rules.values() if each.holds_at(terms.now)]


def _what_became_of(call: Invocation) -> str:
    if call.error_code in ("declined", "denied"):
        return call.error_code
    return "approved" if call.approved_revision else "ran" if call.started_at else "undecided"


def _time(text: str | None, now: datetime) -> datetime:
    with suppress(ValueError):
        if (moment := datetime.fromisoformat(text) if text else now).tzinfo:
            return moment
    raise Invalid("at must be a time with its zone, such as 2030-01-31T09:00:00Z.")
