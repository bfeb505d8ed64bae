"""What an input costs on its way from JSON text to a request: small ones, and 8 MiB in several shapes.

Run `python -m benchmarks.inputs`. Each step is the one that the MCP door takes. Nothing is sent.
"""

import json
import time
from collections.abc import Callable
from typing import Any

from tabulate import tabulate

from autopilot.errors import BnwError
from autopilot.schemas import InputValidator, check_json, compact_json, read_json
from rest_tools.wire import compile_operation
from rwx.openapi import Document

BYTES = 8 * 2**20 - 100
TEXT, NUMBER = {"type": "string"}, {"type": "number", "minimum": 0}
ITEM = {"id": "item-1234", "name": "A thing that has a name", "price": 19.5, "tags": ["new", "blue"]}
RECORD = {
    "type": "object",
    "required": ["id"],
    "properties": {
        "id": TEXT | {"pattern": "^[a-z]+-[0-9]+$"},
        "name": TEXT | {"maxLength": 80},
        "price": NUMBER,
        "tags": {"type": "array", "items": TEXT},
    },
}
UNION = {"oneOf": [{"properties": {"kind": {"const": n}, "item": RECORD}} for n in range(5)]}
FORM = "application/x-www-form-urlencoded"


def filled(item: Any, share: float = 1) -> list[Any]:
    return [item] * int(share * BYTES / (len(compact_json(item)) + 1))


def list_of(items: Any) -> dict[str, Any]:
    return {"type": "array", "items": items}


CASES: dict[str, tuple[Any, ...]] = {
    "One record": (RECORD, ITEM),
    "61 characters against a backtracking pattern": ({"pattern": "^(a|a)+$"}, "a" * 60 + "!"),
    "0.8 MiB of records": (list_of(RECORD), filled(ITEM, 0.1)),
    "8 MiB of records": (list_of(RECORD), filled(ITEM)),
    "8 MiB of a union of five": (list_of(UNION), filled({"kind": 4, "item": ITEM})),
    "8 MiB of decimals": (list_of(NUMBER), filled(12345.678)),
    "8 MiB in one text": (TEXT | {"pattern": "^[a-z]*$"}, "a" * BYTES),
    "8 MiB of numbers given as text": (list_of(NUMBER), filled("1234567")),
    "8 MiB of `{}`": (list_of({"type": "object"}), filled({})),
    "8 MiB in one field of a form": ({"type": "object"}, {"a": filled("abcdefgh")}, FORM),
}


def steps_for(schema: Any, media_type: str = "application/json") -> list[Callable[[Any], Any]]:
    post = {"requestBody": {"content": {media_type: {"schema": schema}}}}
    document = Document({"openapi": "3.1.0", "paths": {"/items": {"post": post}}})
    compiled = compile_operation(document, document.operations[0])

    def store(value: Any) -> Any:
        check_json(value, what="The input")
        return compact_json(value) and value

    return [
        lambda text: read_json(text, what="the input"),
        InputValidator(compiled.input_schema).mend,
        store,
        lambda value: compiled.build("http://127.0.0.1:1", value),
    ]


def measure(steps: list[Callable[[Any], Any]], value: Any) -> tuple[list[float], str]:
    seconds = [0.0] * len(steps)
    for index, step in enumerate(steps):
        start = time.process_time()
        try:
            value = step(value)
        except BnwError as refusal:
            return seconds, refusal.message[:50]
        finally:
            seconds[index] = time.process_time() - start
    return seconds, "sent"


def main() -> None:
    rows = []
    for name, (schema, body, *media_type) in CASES.items():
        steps, text = steps_for(schema, *media_type), json.dumps({"body": body}, separators=(",", ":"))
        runs = [measure(steps, text) for _ in range(1000 if body is ITEM else 1)]
        seconds, outcome = min(runs, key=lambda run: sum(run[0]))
        rows.append([name, *(1000 * each for each in (*seconds, sum(seconds))), outcome])
    print(tabulate(rows, ["CPU ms", "Parse", "Mend", "Store", "Check, build", "All", ""], floatfmt=".4g"))


if __name__ == "__main__":
    main()
