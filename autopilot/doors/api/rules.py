"""The owner's routes for rules and budgets."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.rules.presenting import rules_as_json
from autopilot.doors.api.base import OwnerView
from autopilot.doors.api.plans import Planned, SetupView, fields_for
from autopilot.doors.api.shapes import FLAG, NUMBER, TEXT, list_of, maybe, planned, shape
from autopilot.setup.replay import TRIAL_OPTIONS, replay, try_cases
from autopilot.setup.rules import RULE_OPTIONS, add_rule, remove_rule

_RULE = shape(name=TEXT, on=TEXT, in_words=TEXT, expired=FLAG, spent=maybe(NUMBER))


class NewRule(Planned, fields_for(RULE_OPTIONS, unsettable=False)):  # type: ignore[misc]
    name = serializers.CharField(help_text="It replaces a rule of this name.")


class RuleTrial(fields_for([*RULE_OPTIONS, *TRIAL_OPTIONS], unsettable=False)):  # type: ignore[misc]
    name = serializers.CharField(default="", help_text="Of the rule that would be added or replaced.")
    cases = serializers.CharField(
        required=False, trim_whitespace=False, help_text="A file of cases to try instead."
    )


class Rules(SetupView):
    @extend_schema(operation_id="listRules", responses={200: shape(rules=list_of(_RULE))})
    def get(self, request: Request) -> Response:
        """With what each budget has spent."""
        return Response({"rules": rules_as_json()})

    @extend_schema(
        operation_id="addRule",
        request=NewRule,
        responses={200: planned(shape(rule=_RULE, notes=list_of(TEXT)))},
    )
    def post(self, request: Request) -> Response:
        """Add a rule or a budget."""
        asked = self.validated(NewRule)
        return self.applied(add_rule(asked["name"], asked, by=self.actor), asked)


class OneRule(SetupView):
    @extend_schema(
        operation_id="removeRule", parameters=[Planned], responses={200: planned(shape(removed=TEXT))}
    )
    def delete(self, request: Request, name: str) -> Response:
        """Remove a rule or a budget."""
        return self.applied(remove_rule(name, by=self.actor))


class RuleTests(OwnerView):
    @extend_schema(
        operation_id="testRules", request=RuleTrial, responses={200: shape(summary=TEXT, notes=list_of(TEXT))}
    )
    def post(self, request: Request) -> Response:
        """Replay stored calls against a change, for `outcomes`; or try cases, for `failures`."""
        asked = self.validated(RuleTrial)
        if "cases" in asked:
            return Response(try_cases("cases", asked["cases"].encode(), asked["name"], asked, by=self.actor))
        return Response(replay(asked["name"], asked, by=self.actor))
