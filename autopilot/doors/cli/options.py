"""Options as arguments. What is not given is absent, so `vars()` of the parsed arguments are the settings."""

import argparse
from argparse import SUPPRESS, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable, Sequence
from typing import Any

from autopilot.doors.cli import argument, read_file
from autopilot.doors.cli.arguments import Argument, seconds
from autopilot.errors import Invalid
from autopilot.net.addresses import MAX_CA_BYTES
from autopilot.options import Option
from autopilot.text import shorten, suggestion


def arguments_for(options: Sequence[Option], *, negatable: bool = False) -> list[Argument]:
    return [argument(f"--{each.cli_name}", **_keywords(each, negatable)) for each in options]


def unset_arguments(options: Sequence[Option]) -> list[Argument]:
    """The ways to do without what was set earlier."""
    names = {spelling: each.name for each in options for spelling in (each.cli_name, each.name)}

    def setting(text: str) -> str:
        if text not in names:
            raise ArgumentTypeError(
                f"there is no setting {shorten(text, 80)}.{suggestion(text, names)}".rstrip(".?")
            )
        return names[text]

    repeated: dict[str, Any] = {"action": "append", "default": []}
    unset = argument(
        "--unset", type=setting, metavar="SETTING", help="put this option back to its default", **repeated
    )
    drop = argument(
        "--drop", metavar="NAME", help="do without one header, key or value given earlier", **repeated
    )
    return [unset, drop] if any(each.adds for each in options) else [unset]


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError("must be of the form NAME=VALUE")
    return name.strip(), value


def header(text: str) -> tuple[str, str]:
    """`Name: value`, or `Name=value`."""
    name, colon, value = text.partition(":")
    if not colon or "=" in name:
        name, value = pair(text)
    return name.strip(), value.strip()


def mapping(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise Invalid(f"{name} is given twice, with different values.", code="usage")
    return found


class _AddPair(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, mapping([*getattr(namespace, self.dest, {}).items(), values]))


def _certificate(name: str) -> str:
    # PEM is ASCII. What surrounds it, such as a BOM or a name with accents, is of no account.
    return read_file(name, MAX_CA_BYTES).replace(b"\0", b"").decode("ascii", "ignore") or "\n"


def _keywords(option: Option, negatable: bool) -> dict[str, Any]:
    words = f"{option.label}. {option.help}".replace("%", "%%")
    choices = {"choices": option.choices} if option.choices else {}
    by_kind: dict[str, dict[str, Any]] = {
        "text": choices,
        "pem": {"type": _certificate, "metavar": "FILE"},
        "flag": {"action": BooleanOptionalAction if negatable else "store_true"},
        "integer": {"type": int, "metavar": "N"},
        "number": {"type": seconds},
        "texts": {"action": "append"} if option.adds else {"action": "extend", "nargs": "+"},
        "pairs": {
            "action": _AddPair,
            "type": header if "header" in option.name else pair,
            "metavar": "NAME=VALUE",
        },
    }
    shown = {"metavar": option.metavar} if option.metavar else {}
    return {"dest": option.name, "default": SUPPRESS, "help": words, **by_kind[option.kind], **shown}
