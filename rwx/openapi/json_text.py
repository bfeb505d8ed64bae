"""JSON as people save it: with comments, and with slips that deserve a plain explanation."""

import json
import re
from itertools import islice
from typing import Any

_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})", re.DOTALL)
# Each match skips to the next bracket, or the next bracket or key, so that Python sees few of them.
_BRACKET = re.compile(rf'(?:[^"/\[\]{{}}]++|{_STRING}|{_COMMENT}|/)*+(.?)', re.DOTALL)
_BRACE_OR_KEY = re.compile(rf'(?:[^"/{{}}]++|(?>{_STRING})(?!\s*+:)|{_COMMENT}|/)*+({_STRING}|.?)', re.DOTALL)
# Each match ends at the comma or the bracket before a value.
_VALUE = re.compile(rf'(?:[^"/,\[{{]++|{_STRING}|{_COMMENT}|/|[\[{{]\s*+[\]}}])*+.?', re.DOTALL)


class RepeatedKey(Exception):
    """For an `object_pairs_hook` to raise."""

    def __init__(self, key: str) -> None:
        self.key = key


def load_json(text: str, **options: Any) -> Any:
    """`json.loads`, but // and /* */ comments are skipped."""
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        if not text.startswith(("//", "/*"), error.pos):
            raise
    return json.loads(_STRING_OR_COMMENT.sub(_blank_comment, text), **options)


def has_more_values(text: str, limit: int) -> bool:
    """Told before parsing, since the two characters of `{}` become 64 bytes."""
    if sum(map(text.count, ",[{")) < limit:
        return False
    return next(islice(_VALUE.finditer(text), limit + 1, None), None) is not None


def explain(error: json.JSONDecodeError) -> str:
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {_cause(error)}"


def place_of_excess_nesting(text: str, limit: int) -> str:
    """For the end of a message. `json` gives a place only for faults of syntax."""
    depth = 0
    for match in _BRACKET.finditer(text):
        depth += 1 if match[1] in ("[", "{") else -1
        if depth > limit:
            return _at(text, match.start(1))
    return ""


def place_of_repeated_key(text: str, key: str) -> str:
    has_key = [False]  # for each open object
    for match in _BRACE_OR_KEY.finditer(text):
        token = match[1]
        if token == "{":
            has_key.append(False)
        elif token == "}":
            has_key.pop()
            if not has_key:
                break
        elif token and _unquoted(token) == key:
            if has_key[-1]:
                return _at(text, match.start(1))
            has_key[-1] = True
    return ""


def _unquoted(token: str) -> str | None:
    try:
        return str(json.loads(token, strict=False)) if "\\" in token else token[1:-1]
    except ValueError:
        return None


def _at(text: str, index: int) -> str:
    line, column = text.count("\n", 0, index) + 1, index - text.rfind("\n", 0, index)
    return f" at line {line}, column {column}"


def _blank_comment(match: re.Match[str]) -> str:
    """Spaces in place of a comment keep the lines and columns of later errors right."""
    return re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0]


def _cause(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 1]
    if not error.doc.strip():
        return "it is empty"
    if found == "#":
        return "a comment in JSON starts with //"
    if found == "`":
        return "take away the ``` lines round it"
    if found in ("'", "\u201c", "\u201d"):
        return "JSON needs straight double quotes"
    if found in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        return "JSON allows no comma before a closing bracket"
    return error.msg.removesuffix(" at")
