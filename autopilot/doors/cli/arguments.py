"""Arguments that several commands take."""

import getpass
import math
import os
import sys
from argparse import ArgumentTypeError
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autopilot.access.contract import MAX_INPUT_BYTES
from autopilot.errors import Invalid, TooLarge
from autopilot.schemas import read_json
from autopilot.text import size_in_words


@dataclass(frozen=True)
class Argument:
    names: tuple[str, ...]
    options: dict[str, Any]


def argument(*names: str, **options: Any) -> Argument:
    """Takes what argparse's `add_argument` takes."""
    return Argument(names, options)


def seconds(text: str) -> float:
    value = float(text)
    if not math.isfinite(value) or value < 0:
        raise ArgumentTypeError("must be a number, 0 or more")
    return value


def count(text: str) -> int:
    if not 1 <= int(text) <= 1_000_000:
        raise ArgumentTypeError("must be from 1 to 1,000,000")
    return int(text)


def letters(text: str) -> list[str]:
    chosen = list(text.replace(",", ""))
    if not chosen or not set(chosen) <= {"r", "w", "x"}:
        raise ArgumentTypeError("must be r, w or x, or several such as r,w")
    return chosen


INVOCATION = argument("invocation", metavar="ID", help="an invocation's id, or the start of it")
LIMIT = argument(
    "--limit", type=count, default=100, metavar="N", help="show at most this many (default: 100)"
)
WAIT = argument(
    "--wait",
    type=seconds,
    metavar="SECONDS",
    help="wait this long for the result (default: while the call moves on without a person)",
)


SELECTION_ARGUMENTS = (
    argument(
        "--tag", dest="tags", action="append", default=[], metavar="TAG", help="only those with this tag"
    ),
    argument(
        "--letter",
        dest="letters",
        type=letters,
        action="extend",
        default=[],
        metavar="r|w|x",
        help="only those with this letter",
    ),
)


def read_file(name: str, limit: int) -> bytes:
    """A file argument, where `-` is standard input."""
    try:
        if name == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(name).expanduser().open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise Invalid(f"Cannot read {name}: {error.strerror}.", code="unreadable_file") from None
    if len(data) > limit:
        raise TooLarge(f"{'Standard input' if name == '-' else name} is over {size_in_words(limit)}.")
    return data


def read_text(name: str, limit: int) -> str:
    try:
        return read_file(name, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(
            f"{'Standard input' if name == '-' else name} is not UTF-8 text. Save it as UTF-8."
        ) from None


def read_hidden(prompt: str, limit: int) -> str:
    """From standard input, never from an argument, where other users and the shell's history see it."""
    return getpass.getpass(f"{prompt} (not shown): ") if sys.stdin.isatty() else read_text("-", limit)


def read_input(name: str | None) -> object:
    """A tool's input from a JSON file. No file means no parameters."""
    if name and name.lstrip().startswith("{") and not os.path.exists(name):  # noqa: PTH110 (it may be too long)
        raise Invalid("The input goes in a file, or on standard input: echo '{…}' | bnw … -", code="usage")
    return {} if name is None else read_json(read_file(name, MAX_INPUT_BYTES), what="The input")
