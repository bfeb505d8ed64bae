"""JSON Schema's patterns are ECMA-262's. This translates them for the `regex` package, which can time out."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

PATTERN_KEYWORD = "x-pattern"
"""Holds a pattern that we enforce but that many validators and model providers would choke on."""

_MAX_LENGTH = 20_000
_MAX_UNROLLED = 50_000

_ESCAPE = (
    r"\\(?:[pP]\{[^{}]*\}|[ux]\{[0-9a-fA-F]{1,6}\}|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w"
    r"|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|c[A-Za-z]|k<\w+>|.)"
)
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\[:\w+:\]|\\.|[^\]\\])*+\]?|\{{\d+(?:,\d*)?\}}|.", re.DOTALL | re.ASCII)
_CLASS_TOKEN = re.compile(rf"{_ESCAPE}|\[:\w+:\]|.", re.DOTALL | re.ASCII)
_NOT_PORTABLE = re.compile(r"\\[pPAZzhkcQ]|\\[ux]\{|\(\?[^:=!]|\[\[|\[:|\[\^?\]|--|&&|~~|\|\||[*+?}]\+")

# In ECMA-262 digits and word characters are ASCII, while white space is Unicode's.
_SETS = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010ffff",
    r"\w": "A-Za-z0-9_",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    r"\s": r"\s\ufeff",
}
_OUTSIDE_CLASSES = {
    "$": r"\Z",
    ".": r"[^\n\r\u2028\u2029]",
    "{": r"\{",
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    r"\z": r"\Z",
    r"\S": r"[^\s\ufeff]",
    **{escape: f"[{members}]" for escape, members in _SETS.items()},
}


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> "regex.Pattern[str] | None":
    """None if the pattern is malformed, or would take too much memory to compile."""
    import regex

    if len(pattern) > _MAX_LENGTH:
        return None
    tokens = _TOKEN.findall(pattern)
    try:
        if _unrolled_size(tokens) > _MAX_UNROLLED:
            return None
        return regex.compile("".join(map(_translate, tokens)), regex.VERSION0, cache_pattern=False)
    except (regex.error, ValueError, OverflowError, RecursionError):
        return None


@lru_cache(maxsize=4096)
def pattern_keyword(pattern: str) -> str | None:
    """The keyword to publish a pattern under, or None if it cannot be enforced."""
    if compile_pattern(pattern) is None:
        return None
    if _NOT_PORTABLE.search(pattern):
        return PATTERN_KEYWORD
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return PATTERN_KEYWORD
    return "pattern"


def _unrolled_size(tokens: list[str]) -> int:
    """`regex` writes out the least count of each repeat, so `((a{999}){999}){999}` would fill the memory."""
    groups, last = [0], 0
    for token in tokens:
        if token == "(":
            groups.append(0)
            continue
        if token == ")" and len(groups) > 1:
            last = groups.pop()
        elif token.startswith("{") and len(token) > 1:
            last *= int(token[1:-1].partition(",")[0])
        elif token != "+":
            last = 1
        groups[-1] += last
        if groups[-1] > _MAX_UNROLLED:
            break
    return sum(groups)


def _translate(token: str) -> str:
    if token in _OUTSIDE_CLASSES:
        return _OUTSIDE_CLASSES[token]
    if token.startswith("[") and token.endswith("]"):
        return _character_class(token[1:-1])
    return _escape(token)


def _character_class(content: str) -> str:
    tokens = _CLASS_TOKEN.findall(content)
    members = []
    for index, token in enumerate(tokens):
        # A hyphen beside a set, as in [\w-.], is only a hyphen.
        if token == "-" and any(near in _SETS for near in tokens[max(index - 1, 0) : index + 2]):
            members.append(r"\-")
        else:
            members.append(r"\[" if token == "[" else _SETS.get(token) or _escape(token))
    return f"[{''.join(members)}]"


def _escape(token: str) -> str:
    if not token.startswith("\\") or len(token) == 1:
        return token
    kind, rest = token[1], token[2:]
    if kind in "ux" and rest.startswith("{"):
        return f"\\U{int(rest[1:-1], 16):08x}"
    if kind == "u" and len(rest) > 4:
        pair = bytes.fromhex(rest.replace("\\u", "")).decode("utf-16-be")
        return f"\\U{ord(pair):08x}"
    if kind == "c" and rest:
        return f"\\x{ord(rest) % 32:02x}"
    if kind == "k" and rest:
        return f"(?P={rest[1:-1]})"
    return token
