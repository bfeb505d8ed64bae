"""JSON whose decimals keep their digits, such as 1.10 or 12345678901234567.89.

Each is a float to whatever checks or compares it. `json` writes any float its own way, so on the way out it
passes through as a marked string.
"""

import json
import re
import secrets
from collections.abc import Iterator
from typing import Any

_MARK = secrets.token_hex(16)
_MARKED = re.compile(f'"{_MARK}([^"]+)"')


class _Digits(float):
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


_Digits.__name__ = "float"  # JMESPath tells types by their names.


def exact_float(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else _Digits(text)


def load_exact(data: bytes | str) -> Any:
    return json.loads(data, parse_float=exact_float)


def json_text(value: object, **options: Any) -> str:
    """Takes the options of `json.dumps`."""
    text = json.dumps(value, **options)
    if "." not in text and "e+" not in text and "e-" not in text:  # Then it holds no float at all.
        return text
    return _MARKED.sub(r"\1", json.dumps(_marked(value), **options)) if _has_digits(value) else text


def json_pieces(value: object, **options: Any) -> Iterator[str]:
    return (_MARKED.sub(r"\1", piece) for piece in json.JSONEncoder(**options).iterencode(_marked(value)))


def _has_digits(value: object) -> bool:
    level = [value]
    while level:
        below: list[object] = []
        for each in level:
            if isinstance(each, dict):
                below += each.values()
            elif isinstance(each, (list, tuple)):
                below += each
            elif type(each) is _Digits:
                return True
        level = below
    return False


def _marked(value: object) -> object:
    if isinstance(value, dict):
        return dict(zip(value, map(_marked, value.values()), strict=True))
    if isinstance(value, list | tuple):
        return list(map(_marked, value))
    return f"{_MARK}{value!r}" if isinstance(value, _Digits) else value
