"""An input as a flat list of fields that a person can read, with the text that base64 in it stands for."""

import base64
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

from django.db.models import BinaryField, Case, Value, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThan

from autopilot.invocations.payloads import input_of
from autopilot.models import Invocation
from autopilot.models.invocations import InvocationQuerySet
from autopilot.schemas import compact_json
from autopilot.text import shorten

# A list opens only small inputs, or a requester could make it too slow to read.
SMALL_INPUT_BYTES = 32 << 10
_MOST_DECODED = 100

_PLAIN_KEY = re.compile(r"[A-Za-z_$@][\w$@-]*", re.ASCII)
_BASE64 = re.compile(r"(?:data:[^,]{0,100};base64,)?([\w+/-][\w+/\r\n-]{5,}+={0,2})\s*", re.ASCII)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Field:
    name: str  # Such as body.items[0].name
    json: str
    text: str | None = None  # If the value is base64 of text.

    @classmethod
    def of(cls, within: str, key: str, value: object) -> Self:
        return cls(_name(within, key), compact_json(value).decode(), text_in(value))

    @property
    def shown(self) -> str:
        """The value, or the start of one whose `text` is shown beside it."""
        return self.json if self.text is None else shorten(self.json, 26)

    def __str__(self) -> str:
        decoded = "" if self.text is None else f" (base64 of {compact_json(self.text).decode()})"
        return f"{self.name}: {self.shown}{decoded}"


def fields_of(value: object, name: str = "") -> Iterator[Field]:
    """Take only the first few: each name repeats all the keys above it."""
    if isinstance(value, dict) and (value or not name):
        for key, inner in value.items():
            yield from fields_of(inner, _name(name, key))
    elif isinstance(value, list) and any(isinstance(each, dict | list) or text_in(each) for each in value):
        for index, inner in enumerate(value):
            yield from fields_of(inner, f"{name}[{index}]")
    else:
        yield Field(name or "(all)", compact_json(value).decode(), text_in(value))


def texts_in(value: object) -> Iterator[tuple[str, str]]:
    """Each field that is base64 of text, with that text. Unlike `fields_of`, fit for a large value."""
    path: list[str | int] = []

    def walk(inner: object) -> Iterator[tuple[str, str]]:
        if isinstance(inner, dict | list):
            for step, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
                path.append(step)
                yield from walk(each)
                path.pop()
        elif (text := text_in(inner)) is not None:
            name = ""
            for step in path:
                name = f"{name}[{step}]" if isinstance(step, int) else _name(name, shorten(step, 80))
            yield name, text

    return islice(walk(value), _MOST_DECODED)


def _name(within: str, key: str) -> str:
    # Quoted unless plain, so that no key can pose as a place deeper down.
    step = key if _PLAIN_KEY.fullmatch(key) else compact_json(key).decode()
    return f"{within}.{step}" if within else step


def text_in(value: object) -> str | None:
    """What a value stands for, if it is base64, in either alphabet, of UTF-8 text."""
    if not (isinstance(value, str) and (found := _BASE64.fullmatch(value))):
        return None
    encoded = "".join(found[1].split())
    if len(encoded) < 16 and len(encoded) % 4:  # Many a short word would pass for unpadded base64.
        return None
    try:
        text = base64.urlsafe_b64decode(f"{encoded}==").decode("utf-8-sig")
    except ValueError:
        return None
    return None if _NOT_TEXT.search(text) else text


def with_small_inputs(invocations: InvocationQuerySet) -> InvocationQuerySet:
    """For `small_fields`. Large inputs stay on disk."""
    is_small = LessThan(Length("sealed_input"), SMALL_INPUT_BYTES)
    small = Case(When(is_small, then="sealed_input"), default=Value(b""), output_field=BinaryField())
    annotated: InvocationQuerySet = invocations.defer("sealed_input", "sealed_answer").annotate(
        small_input=small
    )
    return annotated


def small_fields(invocation: Invocation) -> Iterator[Field] | None:
    """None if the input is large, or purged."""
    if not (sealed := vars(invocation)["small_input"]):
        return None
    invocation.sealed_input = sealed
    return fields_of(input_of(invocation))


def with_input_lines(calls: Iterable[Invocation], length: int = 160) -> list[tuple[Invocation, str]]:
    """Each with a line of its input, which starts with what tells it from the other calls of its tool."""
    opened = [(call, list(islice(small_fields(call) or (), 40))) for call in calls]
    counts = Counter((call.tool, each) for call, fields in opened for each in fields)

    def line(call: Invocation, fields: list[Field]) -> str:
        if not (call.purged or vars(call)["small_input"]):
            return "(a large input)"
        rarest_first = sorted(fields, key=lambda each: counts[call.tool, each])
        return shorten(", ".join(shorten(str(each), length // 2) for each in rarest_first), length)

    return [(call, line(call, fields)) for call, fields in opened]
