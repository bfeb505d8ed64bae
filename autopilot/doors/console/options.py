"""Options as a form's fields."""

from collections.abc import Iterable
from typing import Any

from django import forms

from autopilot.doors.console.forms import VERBATIM, Lines, typed_text
from autopilot.net.addresses import MAX_CA_BYTES
from autopilot.options import Option, Settings, only


class _Pairs(Lines):
    def clean(self, value: Any) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for number, line in enumerate(super().clean(value).splitlines(), 1):
            name, equals, text = (part.strip() for part in line.partition("="))
            if line.strip() and not (name and equals):
                raise forms.ValidationError(f"Line {number} is not of the form NAME=VALUE.")
            if name and pairs.setdefault(name, text) != text:
                raise forms.ValidationError(f"{name} is given twice, with different values.")
        return pairs


class _Words(forms.CharField):
    def clean(self, value: Any) -> list[str]:
        return str(super().clean(value)).split()


def field_for(option: Option) -> Any:
    common: dict[str, Any] = {"label": option.label, "help_text": option.help, "required": False}
    area = forms.Textarea(VERBATIM | {"rows": 3, "class": "mono"})
    match option.kind:
        case "flag":
            return forms.BooleanField(**common)
        case "integer" | "number":
            common |= zip(("min_value", "max_value"), option.range or (), strict=False)
            return (forms.IntegerField if option.kind == "integer" else forms.FloatField)(**common)
        case "texts":
            return _Words(widget=forms.TextInput(VERBATIM), **common)
        case "pairs":
            common["help_text"] = f"{option.metavar or 'NAME=VALUE'}, one a line. {option.help}"
            return _Pairs(widget=area, **common)
        case "pem":
            return Lines(widget=area, max_length=MAX_CA_BYTES, **common)
    if option.choices:
        return forms.ChoiceField(
            choices=[("", "Default"), *((each, each) for each in option.choices)], **common
        )
    return forms.CharField(widget=forms.TextInput(VERBATIM), **common)


def as_fields(settings: Settings, options: Iterable[Option]) -> dict[str, Any]:
    """As a form shows them."""
    fields = only(settings, options)
    for name, value in fields.items():
        if isinstance(value, dict):
            fields[name] = "\n".join(f"{key}={text}" for key, text in sorted(value.items()))
        elif isinstance(value, list | tuple):
            fields[name] = " ".join(value)
        elif isinstance(value, str):
            fields[name] = typed_text(value).strip()
        elif isinstance(value, float) and value.is_integer():
            fields[name] = int(value)
    return fields


def agreed(all_fields: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Where tools differ a field is left empty, and so is not edited."""
    first, *others = all_fields
    return {name: value for name, value in first.items() if all(each.get(name) == value for each in others)}
