"""A setting, described once for the command, the API, the console and the set-up file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from autopilot.errors import Invalid

Settings = Mapping[str, Any]
"""Values by the names of their options. In a change, one that is absent or empty stays as it was;
`unset` lists options to put back to their defaults first, and `drop` single entries to take out.
"""


def always(_before: object, _after: object) -> bool:
    return True


@dataclass(frozen=True, eq=False)
class Option:
    name: str  # Its field in the API, and its key in the set-up file.
    kind: Literal["text", "pem", "flag", "integer", "number", "texts", "pairs"]
    label: str
    help: str = ""
    metavar: str = ""
    flag: str = ""  # On the command line, if not made from its name.
    choices: Sequence[str] = ()  # Of a pair: for its value.
    range: tuple[float, float] | None = None
    adds: bool = False  # Its entries join those that were kept, and do not replace them.
    loosens: Callable[[Any, Any], bool] = always
    validate: Callable[[Any], None] | None = None  # Raises Invalid.

    @property
    def cli_name(self) -> str:
        return self.flag or self.name.replace("_", "-")

    def check(self, value: Any) -> None:
        values = value.values() if self.kind == "pairs" else value if self.kind == "texts" else [value]
        if self.choices and not set(values) <= set(self.choices):
            raise Invalid(f"{self.cli_name} must be one of {', '.join(self.choices)}.")
        if self.validate:
            self.validate(value)
        if self.range and not self.range[0] <= value <= self.range[1]:
            raise Invalid(f"{self.cli_name} must be between {self.range[0]:,} and {self.range[1]:,}.")


def never(_before: object, _after: object) -> bool:
    return False


def when_set(_before: object, after: object) -> bool:
    return bool(after)


def when_raised(before: float, after: float) -> bool:
    return after > before


def widened(before: Sequence[str] | None, after: Sequence[str] | None) -> bool:
    """Of a list that allows everything while it is empty."""
    return bool(before) and not (after and set(after) <= set(before or ()))


def is_given(value: object) -> bool:
    """Zero is a value, as in a limit of none."""
    return bool(value) or type(value) in (int, float)


def touches(given: Settings, options: Iterable[Option]) -> bool:
    return any(is_given(given.get(each.name)) or each.name in given.get("unset", ()) for each in options)


def only(settings: Settings, options: Iterable[Option]) -> dict[str, Any]:
    """Those of the options that have a value, in the options' order."""
    return {each.name: settings[each.name] for each in options if is_given(settings.get(each.name))}


def merged(kept: Settings, given: Settings, options: Sequence[Option]) -> dict[str, Any]:
    """The one way in which a change is laid over what was kept."""
    settings = {name: value for name, value in kept.items() if name not in given.get("unset", ())}
    for option in options:
        value = given.get(option.name)
        if is_given(value):
            option.check(value)
        if option.adds:
            gone = {name.lower() for name in (*given.get("drop", ()), *(value or ()))}
            left = [name for name in settings.get(option.name, ()) if name.lower() not in gone]
            if option.kind == "pairs":
                settings[option.name] = {name: settings[option.name][name] for name in left} | (value or {})
            else:
                settings[option.name] = sorted({*left, *(value or ())})
        elif is_given(value):
            settings[option.name] = value
    return only(settings, options)
