"""JSON as people save it: with comments, and with slips that deserve a plain explanation."""

import json
import re
from typing import Any

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\n]*|/\*.*?(?:\*/|\Z))', re.DOTALL)


def load_json(text: str, **options: Any) -> Any:
    """`json.loads`, but // and /* */ comments are skipped."""
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        if not text.startswith(("//", "/*"), error.pos):
            raise
    return json.loads(_STRING_OR_COMMENT.sub(_blank_comment, text), **options)


def explain(error: json.JSONDecodeError) -> str:
    return f"not valid JSON at line {error.lineno}, column {error.colno}: {_cause(error)}"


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
