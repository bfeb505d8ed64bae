"""Adding and removing rules and budgets."""

import re
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from autopilot.access.rules.budgets import PERIODS
from autopilot.access.rules.expressions import path_in_cel
from autopilot.access.rules.fields import Fields, expressions_of, misfit
from autopilot.access.rules.presenting import amount_in_words, rule_as_json, rule_settings
from autopilot.access.rules.verdicts import MAX_AMOUNT, covers
from autopilot.access.selection import choose_tools
from autopilot.errors import Invalid, NotFound, TooMany, within
from autopilot.lookup import check_name, is_name
from autopilot.models import Capability, Grant, Mode
from autopilot.models.rules import Rule, Then
from autopilot.options import Option, Settings, merged, only
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.identities import find_identity
from autopilot.people.persons import is_team
from autopilot.setup.plans import Action, Report
from autopilot.text import shorten, suggestion

MAX_RULES = 1000
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}

BUDGET_OPTIONS = (
    Option("sum", "text", "Amount", "What a call counts in a budget: input.body.amount, or 1.", "CEL"),
    Option("limit", "number", "Limit", "A call that would pass it asks.", "N", range=(0, MAX_AMOUNT - 1)),
    Option("per", "text", "Per", "The last hour, 24 hours or 30 days.", choices=list(PERIODS)),
    Option("each", "flag", "For each requester", "And not for all together."),
)
RULE_OPTIONS = (
    Option(
        "on", "text", "Tool or service", "A service's name covers its later tools too.", "TOOL_OR_SERVICE"
    ),
    Option(
        "when", "text", "Condition", "In CEL, such as input.body.amount < 20. By default, every call.", "CEL"
    ),
    Option("then", "text", "Then", "Deny beats ask, and ask beats run.", choices=Then.values),
    Option(
        "other_approver",
        "flag",
        "Someone else must approve",
        "With ask: not the person whose agent makes the call.",
    ),
    Option("for", "text", "Only for", "A person, agent, contact or device. By default, everyone.", "WHO"),
    Option("expires", "text", "Expires after", "Such as 30m, 1h or 7d. By default, never.", "1h"),
    Option("reason", "text", "Reason", "A requester that is denied is told this.", "TEXT"),
    *BUDGET_OPTIONS,
)


def add_rule(name: str, given: Settings, *, by: Actor) -> Action:
    """It replaces a rule of the same name. A budget then keeps what it has counted."""

    def make() -> Report:
        rule = wanted_rule(name, given)
        notes = check_rule(rule)
        store_rule(rule, by)
        return {"rule": rule_as_json(rule), "notes": notes}

    return Action(by, make)


def remove_rule(name: str, *, by: Actor) -> Action:
    def make() -> Report:
        find_rule(name).delete()
        audit.record(by, "rule.remove", name)
        return {"removed": name}

    return Action(by, make)


def store_rule(rule: Rule, by: Actor) -> None:
    rule.save()
    if Rule.objects.count() > MAX_RULES:
        raise TooMany(f"A node has at most {MAX_RULES:,} rules.")
    audit.record(by, "rule.add", rule, **rule_settings(rule))


def find_rule(name: str) -> Rule:
    if is_name(name) and (rule := Rule.objects.filter(name=name).first()):
        return rule
    raise NotFound(f"There is no rule {shorten(name, 64)}.{suggestion(name, map(str, Rule.objects.all()))}")


def wanted_rule(name: str, given: Settings) -> Rule:
    """Not yet stored."""
    check_name(name)
    asked = merged({}, given, RULE_OPTIONS)
    is_budget = bool(only(asked, BUDGET_OPTIONS))
    if (
        "on" not in asked
        or ("then" in asked) == is_budget
        or (is_budget and not asked.keys() >= {"sum", "limit", "per"})
    ):
        raise Invalid(
            "A rule needs `on` and `then`. A budget needs `on`, `sum`, `limit` and `per`.", code="bad_rule"
        )
    if asked.get("other_approver") and asked.get("then") != Then.ASK:
        raise Invalid("other-approver goes with `then` ask.", code="bad_rule")
    if len(reason := asked.get("reason", "")) > 500 or "\0" in reason:
        raise Invalid("A reason has up to 500 characters.", code="bad_rule")
    with within("on"):
        chosen = choose_tools(asked.pop("on"))
    with within("for"):
        holder = find_identity(asked.pop("for")) if "for" in asked else None
    with within("expires"):
        expires_at = timezone.now() + _duration(asked["expires"]) if "expires" in asked else None
    limit = {"limit": amount_in_words(Decimal(str(asked["limit"])))} if is_budget else {}
    return Rule(
        id=Rule.objects.filter(name=name).values_list("id", flat=True).first(),
        name=name,
        service=chosen.service.name,
        operation="" if chosen.whole else chosen.tools[0].operation,
        holder=holder,
        expires_at=expires_at,
        **asked | limit,
    )


def check_rule(rule: Rule) -> list[str]:
    """Refuses one that fits none of its tools. Returns what else the owner should know."""
    tools = [
        each
        for each in Capability.objects.filter(service__name=rule.service)
        .select_related("revision", "service")
        .order_by("tool")
        if covers(rule, each)
    ]
    lacking, optional = defaultdict(list), set()
    for tool in tools:
        if problem := misfit(rule, tool.revision):
            lacking[problem].append(tool.tool)
        else:
            optional |= {
                path
                for each in expressions_of(rule)
                for path in Fields(tool.revision.input_schema).unguarded(each)
            }
    effect = "never matches" if rule.then == Then.RUN else "asks"
    notes = [
        f"Each of {len(names):,} tools {problem} They are {', '.join(names)}."
        if len(names) > 1
        else f"{names[0]} {problem}"
        for problem, names in lacking.items()
    ]
    if sum(map(len, lacking.values())) == len(tools):
        raise Invalid(shorten(max(notes, key=lambda note: "Did you mean" in note), 300), code="bad_rule")
    notes += (
        [f"Where a field is missing, the rule {effect}, unless it tests for it with has()."] if notes else []
    )
    notes += [
        f"A call may leave out {each}. The rule then {effect}, unless it tests for it with has()."
        for each in sorted(map(path_in_cel, optional))
        if rule.then != Then.RUN
    ]
    if rule.other_approver and not is_team():
        notes.append("This node has one person, so nobody can approve these calls of your agents.")
    if rule.then == Then.RUN and (manual := [each.tool for each in tools if each.mode == Mode.MANUAL]):
        notes.append(
            f"No rule runs a call in Manual mode, which holds for {shorten(', '.join(manual), 200)}."
        )
    if (
        rule.then == Then.RUN
        and Grant.objects.filter(holder=rule.holder, capability__in=tools, ask=True).exists()
    ):
        notes.append(f"{rule.holder} was granted with `--ask`, which no rule lifts.")
    return notes


def _duration(text: str) -> timedelta:
    if not (found := re.fullmatch(r"([1-9][0-9]{0,4})([smhdw])", text)):
        raise Invalid("expires must be a number with s, m, h, d or w, such as 1h.", code="bad_rule")
    return timedelta(seconds=int(found[1]) * _UNITS[found[2]])
