"""Rules as the owner is shown them."""

from decimal import Decimal
from typing import Any

from django.utils import timezone

from autopilot.access.rules.budgets import spent_by_requester
from autopilot.models import Capability, Identity, Invocation, Role
from autopilot.models.rules import Rule, Then

_EFFECTS: dict[str, str] = {Then.RUN: "run unasked", Then.ASK: "ask you", Then.DENY: "are denied"}


def rule_settings(rule: Rule) -> dict[str, Any]:
    """By the names of their options. `on` names an operation only while its tool is not shared."""
    tool = (
        Capability.objects.filter(service__name=rule.service, operation=rule.operation).first()
        if rule.operation
        else None
    )
    on = tool.tool if tool else f"{rule.service} {rule.operation}".strip()
    holder = rule.holder and (rule.holder.id if rule.holder.role == Role.STRANGER else rule.holder.name)
    own = {name: getattr(rule, name) for name in ("when", "then", "expires", "reason", "sum", "per", "each")}
    settings = {"on": on, "for": holder, **own, "other_approver": rule.other_approver}
    limit = {"limit": _number(Decimal(rule.limit))} if rule.sum else {}
    return {name: value for name, value in settings.items() if value} | limit


def rule_as_json(rule: Rule) -> dict[str, Any]:
    spent = spent_by_requester(rule) if rule.sum else {}
    names = {each.id: str(each) for each in Identity.objects.filter(id__in=spent)}
    return {
        "name": rule.name,
        **dict.fromkeys(("for", "when", "then", "reason", "expires", "sum", "limit", "per")),
        **rule_settings(rule),
        "each": rule.each,
        "other_approver": rule.other_approver,
        "in_words": rule_in_words(rule),
        "expires_at": rule.expires_at.isoformat() if rule.expires_at else None,
        "expired": not rule.holds_at(timezone.now()),
        "spent": _number(sum(spent.values(), Decimal())) if rule.sum else None,
        "spent_by": {names.get(key, key): _number(amount) for key, amount in spent.items()},
    }


def rules_as_json() -> list[dict[str, Any]]:
    return [rule_as_json(each) for each in Rule.objects.select_related("holder").order_by("name")]


def rule_in_words(rule: Rule) -> str:
    whose = f" of {rule.holder}" if rule.holder else ""
    place = f"{rule.operation} of {rule.service}" if rule.operation else f"all of {rule.service}"
    where = f" where {rule.when}" if rule.when else ""
    budget = f"ask once the sum of {rule.sum} would pass {rule.limit} per {rule.per}"
    effect = _EFFECTS.get(rule.then, budget) + ", for each requester" * rule.each
    effect = "ask someone other than their own person" if rule.other_approver else effect
    return f"calls{whose} to {place}{where} {effect}{f', for {rule.expires}' if rule.expires else ''}"


def verdict_in_words(invocation: Invocation) -> str:
    """Empty unless a rule had a part in what became of it."""
    if invocation.verdict == Then.ASK:
        return f"The rule {invocation.rule} asks. {invocation.rule_note}".strip()
    if invocation.verdict == Then.DENY and invocation.error_code == "denied":
        return f"Denied by the rule {invocation.rule}."
    ran = invocation.verdict == Then.RUN and invocation.started_at and not invocation.approved_revision
    return f"Allowed by the rule {invocation.rule}." if ran else ""


def amount_in_words(amount: Decimal) -> str:
    return f"{amount.normalize():f}"


def _number(amount: Decimal) -> float:
    return int(amount) if amount == int(amount) else float(amount)
