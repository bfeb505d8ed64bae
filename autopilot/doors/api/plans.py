"""Options as fields, and applying an action from a route."""

from collections.abc import Sequence
from typing import Any

from rest_framework import serializers
from rest_framework.response import Response

from autopilot.doors.api.base import OwnerView, PersonView, StrictSerializer
from autopilot.net.addresses import MAX_CA_BYTES
from autopilot.options import Option, Settings
from autopilot.setup.plans import Action


class Planned(StrictSerializer):
    dry_run = serializers.BooleanField(required=False, help_text="Answer with the plan, and change nothing.")
    plan = serializers.CharField(required=False, help_text="Refuse unless the plan is still this one.")


def fields_for(options: Sequence[Option], *, unsettable: bool = True) -> Any:
    """A serializer to inherit from."""
    fields = {each.name: _field(each, unsettable) for each in options}
    if unsettable:
        names = serializers.ChoiceField([each.name for each in options])
        fields["unset"] = serializers.ListField(
            child=names, required=False, help_text="Put back to their defaults first. So does null."
        )
    if unsettable and any(each.adds for each in options):
        fields["drop"] = texts("Single headers, keys and values to do without.")
    return type("Options", (StrictSerializer,), fields)


def texts(help_text: str | None = None) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), required=False, help_text=help_text)


class OwnSetupView(PersonView):
    def settings_from(self, serializer: type[serializers.Serializer[Any]]) -> dict[str, Any]:
        asked = self.validated(serializer)
        nulls = [name for name, value in asked.items() if value is None]
        return {name: value for name, value in asked.items() if value is not None} | {
            "unset": [*asked.get("unset", ()), *nulls]
        }

    def applied(self, action: Action, asked: Settings | None = None) -> Response:
        """A request without a body has `dry_run` and `plan` in its query."""
        asked = self.validated(Planned, self.request.query_params) if asked is None else asked
        return Response(action.apply(asked.get("plan", ""), dry_run=asked.get("dry_run", False)).as_json())


class SetupView(OwnSetupView, OwnerView):
    pass


def _field(option: Option, nullable: bool) -> Any:
    common: dict[str, Any] = {
        "required": False,
        "allow_null": nullable,
        "help_text": f"{option.label}. {option.help}".strip(),
    }

    def text(**keywords: Any) -> Any:
        return (
            serializers.ChoiceField(list(option.choices))
            if option.choices
            else serializers.CharField(**keywords)
        )

    match option.kind:
        case "flag":
            return serializers.BooleanField(**common)
        case "integer":
            return serializers.IntegerField(**common)
        case "number":
            return serializers.FloatField(**common)
        case "texts":
            return serializers.ListField(child=text(), **common)
        case "pairs":
            return serializers.DictField(child=text(allow_blank=True, trim_whitespace=False), **common)
    if option.choices:
        return serializers.ChoiceField(list(option.choices), **common)
    return serializers.CharField(max_length=MAX_CA_BYTES if option.kind == "pem" else None, **common)
