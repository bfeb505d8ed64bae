"""Budgets. What is counted and what is checked are in the transaction that claims, so they hold exactly."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import BigIntegerField, F, Func, QuerySet, Sum
from django.utils import timezone

from autopilot.access.rules.verdicts import Verdict
from autopilot.models import Identity, Invocation
from autopilot.models.rules import Rule, Spending, Then
from autopilot.queries import compiled
from autopilot.store import hold

PERIODS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "month": timedelta(days=30)}
_BILLION = 10**9


class Ledger:
    """What is spent, with what has been promised to calls since this was made. Use inside `write()`."""

    def __init__(self) -> None:
        self._promised: defaultdict[tuple[str, str], Decimal] = defaultdict(Decimal)

    def checked(self, verdict: Verdict, requester: str) -> Verdict:
        """For a call that would run unasked: the same verdict, or else that it asks."""
        for rule, amount in verdict.amounts.items():
            if self.spent(rule, requester) + amount > Decimal(rule.limit):
                note = f"It would pass the limit of {rule.limit} per {rule.per}."
                return replace(verdict, verdict=Then.ASK, rule=rule.name, rule_note=note)
        self.promise(verdict, requester)
        return verdict

    def promise(self, verdict: Verdict, requester: str) -> None:
        for rule, amount in verdict.amounts.items():
            self._promised[account_of(rule, requester)] += amount

    def spent(self, rule: Rule, requester: str) -> Decimal:
        since = timezone.now() - PERIODS[rule.per]
        [sums] = _own_since(rule.id, since, requester) if rule.each else _all_since(rule.id, since)
        return _total(*sums) + self._promised[account_of(rule, requester)]


def account_of(rule: Rule, requester: str) -> tuple[str, str]:
    return rule.name, requester if rule.each else ""


def hold_budgets(verdict: Verdict, requester: Identity) -> None:
    """Before they are checked or spent, in a transaction that runs beside other calls'."""
    hold(*sorted("budget {} {}".format(*account_of(rule, requester.spender_id)) for rule in verdict.amounts))


def spend(verdict: Verdict, invocation: Invocation) -> None:
    """Call inside the `write()` that claims it."""
    for rule, amount in verdict.amounts.items():
        whole, billionths = divmod(int(amount * _BILLION), _BILLION)
        Spending.objects.create(
            rule=rule,
            requester=invocation.requester.spender_id,
            invocation=invocation.id,
            whole=whole,
            billionths=billionths,
        )


def spent_by_requester(rule: Rule) -> dict[str, Decimal]:
    """By their ids."""
    rows = Spending.objects.filter(rule=rule, at__gt=timezone.now() - PERIODS[rule.per])
    sums = rows.values_list("requester").annotate(Sum("whole"), Sum("billionths"))
    return {requester: _total(whole, billionths) for requester, whole, billionths in sums}


def _total(whole: int | None, billionths: int | None) -> Decimal:
    return Decimal(whole or 0) + Decimal(billionths or 0) / _BILLION


def _sums(rows: QuerySet[Spending]) -> QuerySet[Any, Any]:
    return rows.values_list(
        *(Func(F(name), function="SUM", output_field=BigIntegerField()) for name in ("whole", "billionths"))
    )


_all_since = compiled(lambda rule, since: _sums(Spending.objects.filter(rule=rule, at__gt=since)))
_own_since = compiled(
    lambda rule, since, requester: _sums(
        Spending.objects.filter(rule=rule, at__gt=since, requester=requester)
    )
)
