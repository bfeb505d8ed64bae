"""JSON from callers, limited to what every reader of it would understand in the same way."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

from autopilot.errors import Invalid
from autopilot.schemas.decimals import exact_float, json_text
from rwx.openapi.json_text import (
    RepeatedKey,
    explain,
    load_json,
    place_of_excess_nesting,
    place_of_repeated_key,
)

MAX_NESTING = 64
_MAX_INTEGER = 10**309
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_json(data: bytes | str, *, what: str, nesting: int = MAX_NESTING) -> object:
    """Parses JSON in UTF-8, -16 or -32, comments allowed. `what` names it in errors, as in "the input"."""
    subject = _sentence_start(what)
    try:
        text = data.decode(json.detect_encoding(data)) if isinstance(data, bytes) else data
        text = text.removeprefix("\ufeff")
        value = load_json(text, object_pairs_hook=_object, parse_float=exact_float)
        _check(value, [], subject, nesting)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Invalid(
            f"{subject} is not {error.encoding.upper()} at line {line}. Save it as UTF-8."
        ) from None
    except json.JSONDecodeError as error:
        raise Invalid(f"{subject} is {explain(error)}.") from None
    except RepeatedKey as repeat:
        place = place_of_repeated_key(text, repeat.key)
        raise Invalid(f'{subject} repeats the key "{_printable(repeat.key)}"{place}.') from None
    except RecursionError:
        raise _too_deep(subject, nesting, place_of_excess_nesting(text, nesting)) from None
    except ValueError:
        raise Invalid(f"{subject} holds a number that is too large.") from None
    return value


def read_signed_json(data: bytes, *, what: str, nesting: int = MAX_NESTING) -> object:
    """Signed bytes cannot be tidied, so they must be plain UTF-8 JSON that any parser reads."""
    value = read_json(data, what=what, nesting=nesting)
    try:
        json.loads(data.decode())
    except ValueError:
        raise Invalid(f"{_sentence_start(what)} must be plain JSON in UTF-8, without comments.") from None
    return value


def check_json(value: object, *, what: str) -> None:
    """Holds a value that was parsed elsewhere to the limits of `read_json`."""
    subject = _sentence_start(what)
    try:
        _check(value, [], subject, MAX_NESTING)
    except RecursionError:
        raise _too_deep(subject, MAX_NESTING) from None


def compact_json(value: object) -> bytes:
    return json_text(value, separators=(",", ":"), ensure_ascii=False).encode()


def field_name(path: Iterable[str | int]) -> str:
    """A place in a value, such as `body.items[0].name`."""
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{_printable(step)}" for step in path)
    return name.removeprefix(".")


def _check(value: object, path: list[str | int], subject: str, nesting: int) -> None:
    if not isinstance(value, dict | list):
        if fault := _fault(value):
            raise Invalid(f"{subject} holds {fault}{f' at {field_name(path)}' if path else ''}.")
        return
    if len(path) >= nesting:
        raise RecursionError  # as `json` does further down
    if isinstance(value, dict) and any(not isinstance(key, str) or _fault(key) for key in value):
        raise Invalid(f"{subject} holds a key that is not Unicode text.")
    for step, child in value.items() if isinstance(value, dict) else enumerate(value):
        path.append(step)
        _check(child, path, subject, nesting)
        path.pop()


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        return None if value.isascii() or not _SURROGATE.search(value) else "a lone Unicode surrogate"
    if isinstance(value, float):
        return None if math.isfinite(value) else "NaN, Infinity or a number that is too large"
    if isinstance(value, int):
        return None if abs(value) < _MAX_INTEGER else "a number that is too large"
    return None if value is None else f"a {type(value).__name__}, which is no JSON value"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise RepeatedKey(key)
        members[key] = value
    return members


def _printable(key: str) -> str:
    shown = key if len(key) <= 80 else f"{key[:80]}…"
    return shown if shown.isprintable() else ascii(shown)[1:-1]


def _sentence_start(what: str) -> str:
    return what[0].upper() + what[1:] if what.startswith(("the ", "a ", "an ")) else what


def _too_deep(subject: str, nesting: int, place: str = "") -> Invalid:
    return Invalid(f"{subject} is nested more than {nesting} levels deep{place}.")
