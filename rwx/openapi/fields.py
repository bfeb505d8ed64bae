"""Reads fields of objects that real documents often fill with the wrong type."""

from typing import Any

from rwx.openapi.errors import DocumentError


def text(value: Any) -> str:
    """Text, or a number that YAML read from unquoted text. Anything else is empty."""
    return str(value) if isinstance(value, str | int | float) and not isinstance(value, bool) else ""


def flag(value: Any, default: bool = False) -> bool:
    if isinstance(value, str):
        return {"true": True, "yes": True, "false": False, "no": False}.get(value.lower(), default)
    return value if isinstance(value, bool) else default


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def texts(value: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(text, value if isinstance(value, list) else [value])))


def required_mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DocumentError(f"{what} is not an object")
    return value
