"""JSON from callers, limited to what every reader of it would understand in the same way."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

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
MAX_VALUES = 1_000_000
_MAX_INTEGER = 10**309
_SURROGATE = re.compile("[\ud800-\udfff]")


class Size(NamedTuple):
    values: int
    characters: int


def read_json(data: bytes | str, *, what: str, nesting: int = MAX_NESTING) -> object:
    """Parses JSON in UTF-8, -16 or -32, comments allowed. `what` names it in errors, as in "the input"."""
    subject = _sentence_start(what)
    try:
        text = data.decode(json.detect_encoding(data)) if isinstance(data, bytes) else data
        text = text.removeprefix("\ufeff")
        value = load_json(text, object_pairs_hook=_object, parse_float=exact_float)
        _measure(value, subject, nesting, math.inf)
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


def check_json(value: object, *, what: str) -> Size:
    """Holds a value that was parsed elsewhere to the limits of `read_json`, and to MAX_VALUES."""
    try:
        return _measure(value, what, MAX_NESTING, MAX_VALUES)
    except RecursionError:
        raise _too_deep(_sentence_start(what), MAX_NESTING) from None


def compact_json(value: object) -> bytes:
    return json_text(value, separators=(",", ":"), ensure_ascii=False).encode()


def field_name(path: Iterable[str | int]) -> str:
    """A place in a value, such as `body.items[0].name`."""
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{_printable(step)}" for step in path)
    return name.removeprefix(".")


def _measure(value: object, what: str, nesting: int, most: float) -> Size:
    """Level by level, which is several times as quick as recursion but knows no places."""
    level, values, characters = [value], 1, 0
    for depth in range(nesting + 1):
        below: list[object] = []
        texts: list[Any] = []
        for each in level:
            if isinstance(each, str):
                texts.append(each)
            elif not isinstance(each, (dict, list)):
                if fault := _fault(each):
                    raise _holds(what, fault, place_of(each, value))
            elif depth == nesting:
                raise RecursionError  # as `json` does further down
            elif isinstance(each, dict):
                texts += each
                below += each.values()
            else:
                below += each
        try:
            text = "".join(texts)
        except TypeError:
            raise _holds(what, "a key that is not Unicode text", ()) from None
        if fault := _fault(text):
            place = place_of(next(filter(_fault, texts)), value)
            raise _holds(what, fault if place is not None else "a key that is not Unicode text", place)
        level, values, characters = below, values + len(below), characters + len(text)
        if values > most:
            raise Invalid(
                f"{_sentence_start(what)} holds more than {most:,} values. Send it in smaller parts."
            )
        if not level:
            break
    return Size(values, characters)


def place_of(part: object, whole: object) -> tuple[str | int, ...] | None:
    if part is whole:
        return ()
    if isinstance(whole, (dict, list)):
        for step, child in whole.items() if isinstance(whole, dict) else enumerate(whole):
            if (place := place_of(part, child)) is not None:
                return step, *place
    return None


def _holds(what: str, fault: str, place: tuple[str | int, ...] | None) -> Invalid:
    return Invalid(f"{_sentence_start(what)} holds {fault}{f' at {field_name(place)}' if place else ''}.")


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        return None if value.isascii() or not _SURROGATE.search(value) else "a lone Unicode surrogate"
    if isinstance(value, float):
        return None if math.isfinite(value) else "NaN, Infinity or a number that is too large"
    if isinstance(value, int):
        return None if abs(value) < _MAX_INTEGER else "a number that is too large"
    return None if value is None else f"a {type(value).__name__}, which is no JSON value"


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


def _printable(key: str) -> str:
    shown = key if len(key) <= 80 else f"{key[:80]}…"
    return shown if shown.isprintable() else ascii(shown)[1:-1]


def _sentence_start(what: str) -> str:
    return what[0].upper() + what[1:] if what.startswith(("the ", "a ", "an ")) else what


def _too_deep(subject: str, nesting: int, place: str = "") -> Invalid:
    return Invalid(f"{subject} is nested more than {nesting} levels deep{place}.")
