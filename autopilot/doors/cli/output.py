"""What a command prints."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autopilot.schemas import json_text
from autopilot.text import visible


@dataclass(frozen=True)
class Printout:
    data: object  # Printed with --json.
    text: str  # Printed without it, and then
    hint: str = ""  # the next step, on standard error.
    exit_code: int = 0


def show(answer: Printout, *, as_json: bool) -> None:
    if as_json:
        print(json_text(answer.data), flush=True)
        return
    # Documents, callers and APIs wrote some of this text, and must not steer the terminal.
    print(visible(answer.text, keep="\n\t"), flush=True)
    if answer.hint:
        progress(f"\n{answer.hint}")


def progress(message: str) -> None:
    print(visible(message, keep="\n"), file=sys.stderr, flush=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from tabulate import tabulate

    cells = [["" if cell is None else visible(str(cell)) for cell in row] for row in rows]
    return tabulate(cells, headers, disable_numparse=bool(cells))


def pretty(value: object, *, escape: bool = False) -> str:
    return json_text(value, indent=2, ensure_ascii=escape)
