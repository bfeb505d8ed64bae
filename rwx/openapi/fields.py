"""Reads fields of objects that real documents often fill with the wrong type."""

from typing import Any

from rwx.openapi.errors import DocumentError


class Spelled:
    spelling: str


class _SpelledInteger(Spelled, int):
    pass


class _SpelledFloat(Spelled, float):
    pass


def spelled(number: float, spelling: str) -> float:
    """A number that remembers how it was written: where text is meant, 08 is not 8 and 1.10 is not 1.1."""
    if spelling == str(number):
        return number
    kept = _SpelledInteger(number) if isinstance(number, int) else _SpelledFloat(number)
    kept.spelling = spelling
    return kept


def text(value: Any) -> str:
    """Text, or a number that YAML read from unquoted text. Anything else is empty."""
    if isinstance(value, Spelled):
        return value.spelling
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
