"""What the console's forms share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from django import forms
from django.http import HttpRequest

from autopilot.doors.console.plans import Unconfirmed
from autopilot.errors import BnwError, Conflict
from autopilot.services.secrets import MAX_SECRET_BYTES

# Names, addresses and code: a phone must not capitalise or correct them.
VERBATIM = {"autocapitalize": "none", "autocomplete": "off", "autocorrect": "off", "spellcheck": "false"}


class Form(forms.Form):
    asked: Unconfirmed | None = None

    @classmethod
    def of(cls, request: HttpRequest, **options: Any) -> Self:
        """Bound to what was posted, if anything was."""
        return cls(request.POST, request.FILES, **options) if request.method == "POST" else cls(**options)

    @contextmanager
    def showing_errors(self, field: str | None = None) -> Iterator[None]:
        """An action's refusal becomes a mistake in this form, which keeps what was typed."""
        try:
            yield
        except BnwError as error:
            self.add_error(field, error.message)
        except Unconfirmed as asked:
            # Another page could not post a secret or a file again.
            if not any("hx-preserve" in each.widget.attrs for each in self.fields.values()):
                raise
            self.asked = asked

    def show_instead(self, field: str, value: str) -> None:
        self.data = {name: self.data.get(name) for name in self.data} | {field: value}


class EditForm(Form):
    """Remembers what it showed, so that it changes only what was edited, whatever happened meanwhile."""

    shown = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, *arguments: Any, initial: Mapping[str, Any], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.initial, self._now = {**initial, "shown": initial}, initial

    def edited(self) -> dict[str, Any]:
        """The values of those fields. Raises Conflict if one was changed elsewhere too."""
        shown = self.cleaned_data["shown"]
        shown = shown if isinstance(shown, dict) else {}
        edited = {}
        for name, field in self.fields.items():
            value, then, now = self[name].data, shown.get(name), self._now.get(name)
            if name == "shown" or not (field.has_changed(then, value) and field.has_changed(now, value)):
                continue
            if shown and then != now:
                raise Conflict(
                    f"“{self[name].label}” was changed elsewhere after this page was loaded. Load it again."
                )
            edited[name] = self.cleaned_data[name]
        return edited


class Cards(forms.ChoiceField):
    """Radio buttons, each with a title and a line that explains it."""

    def __init__(self, cards: Mapping[str, tuple[str, str]], **options: Any) -> None:
        self.cards = dict(cards)
        choices = [(value, title) for value, (title, _) in cards.items()]
        super().__init__(choices=choices, widget=forms.RadioSelect, **options)


class Lines(forms.CharField):
    """Its length is that of what was typed."""

    def to_python(self, value: Any) -> str:
        return typed_text(super().to_python(value) or "")


def text_field(label: str, help_text: str = "", *, example: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput(VERBATIM | {"placeholder": example})
    return forms.CharField(label=label, help_text=help_text, widget=widget, **{"required": False, **options})


def code_field(
    label: str, help_text: str = "", *, rows: int = 3, example: str = "", **options: Any
) -> forms.CharField:
    widget = forms.Textarea(VERBATIM | {"rows": rows, "placeholder": example, "class": "mono"})
    return Lines(label=label, help_text=help_text, widget=widget, **{"required": False, **options})


def secret_field(label: str, help_text: str = "", **options: Any) -> forms.CharField:
    """Never sent back. After a mistake the browser keeps the field itself, with what was typed in it."""
    widget = forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"})
    options = {"required": False, "max_length": MAX_SECRET_BYTES, **options}
    return forms.CharField(label=label, help_text=help_text, widget=widget, **options)


def file_field(label: str, help_text: str = "") -> forms.FileField:
    widget = forms.FileInput({"hx-preserve": "true"})
    return forms.FileField(
        label=label, help_text=help_text, widget=widget, required=False, allow_empty_file=True
    )


def switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def typed_text(text: str) -> str:
    """As it stood in the field: a browser sends each line break as CR LF."""
    return text.replace("\r\n", "\n")
