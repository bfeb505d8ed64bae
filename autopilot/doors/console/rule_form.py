"""The form of a rule or a budget: fields to pick, the CEL that they make, and a replay of stored calls."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict

from autopilot.access.rules.clauses import MAX_CLAUSES, TESTS, Builder, Clause
from autopilot.access.selection import choose_tools
from autopilot.doors.console.forms import Cards, EditForm, code_field, switch, text_field
from autopilot.doors.console.options import field_for
from autopilot.errors import BnwError, Invalid
from autopilot.models import Identity, Revision
from autopilot.people.persons import holders
from autopilot.setup.rules import BUDGET_OPTIONS, RULE_OPTIONS

_THEN = {"run": ("Run unasked", ""), "ask": ("Ask me", ""), "deny": ("Deny", "")}


class RuleForm(EditForm):
    name = text_field("Name", "Each call shows the rule that decided it.", required=True)
    no_others = switch("And it has no other field")
    when = code_field("And, in CEL", "Optional. Such as `requester.role == 'agent'`.", rows=2)
    then = Cards(_THEN, required=False)

    def __init__(self, *arguments: Any, initial: Mapping[str, Any], is_budget: bool, like: object) -> None:
        super().__init__(*arguments, initial=initial)
        self.is_budget, self.is_like = is_budget, like is not None
        self.fields = {each.name: field_for(each) for each in RULE_OPTIONS} | self.fields
        for name in (
            ("then", "reason", "other_approver") if is_budget else (each.name for each in BUDGET_OPTIONS)
        ):
            del self.fields[name]
        known = {*holders(), *Identity.objects.filter(id=initial.get("for", ""))}
        choices = [("", "Everyone"), *sorted(((each.id, str(each)) for each in known), key=lambda x: x[1])]
        self.fields["for"] = forms.ChoiceField(label="Only for", choices=choices, required=False)
        schemas: list[str] = []
        with suppress(BnwError):
            revisions = [each.revision_id for each in choose_tools(self["on"].value() or "").tools]
            schemas += Revision.objects.filter(id__in=revisions).values_list("input_schema", flat=True)
        self._builder = Builder(schemas)
        posted = _posted_clauses(self.data) if isinstance(self.data, QueryDict) else []
        if self.is_like:
            self.clauses = posted if self.is_bound else self._builder.like(like)
        else:  # One that is in use stays whatever the tool, so that it is refused and not dropped.
            used = {each.path: each for each in posted if each.test != "any"}
            self.clauses = [*({each.path: each for each in self._builder.offered()} | used).values()]

    def condition(self) -> str:
        also = str(self["when"].value() or "").replace("\r\n", "\n").strip()
        return self._builder.condition(self.clauses, no_others=bool(self["no_others"].value()), also=also)

    def settings(self) -> dict[str, Any]:
        """What was not edited here stays as it is now."""
        settings = {**self.initial, **self.edited()}
        self.show_instead("when", settings.get("when", ""))
        return settings | {"when": self.condition()}


def _posted_clauses(data: QueryDict) -> list[Clause]:
    with suppress(ValueError, TypeError, RecursionError):
        rows = zip(data.getlist("path"), data.getlist("test"), data.getlist("value"), strict=True)
        clauses = [Clause(tuple(map(str, json.loads(path))), test, value) for path, test, value in rows]
        if len(clauses) <= 2 * MAX_CLAUSES and all(each.test in TESTS for each in clauses):
            return clauses
    raise Invalid("The form's fields are damaged. Load the page again.")
