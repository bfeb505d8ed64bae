"""Showing other people's text so that it cannot pose as something else."""

import difflib
import unicodedata
from collections.abc import Iterable

# Letters and marks that Unicode calls printable, but that draw nothing.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def visible(text: str, *, keep: str = "") -> str:
    """Spell out control, direction and invisible characters, but for those in `keep`."""
    if text.isascii() and text.isprintable():
        return text
    return "".join(char if char in keep or _draws(char) else f"\\u{{{ord(char):04x}}}" for char in text)


def _draws(char: str) -> bool:
    if char in _BLANKS or "\U000e0100" <= char <= "\U000e01ef":
        return False
    return char.isprintable() or unicodedata.category(char) == "Zs"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def size_in_words(size: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size % unit == 0:
            return f"{size // unit} {name}"
    return plural(size, "byte")


def suggestion(mistyped: str, names: Iterable[str]) -> str:
    """A sentence to add to an error, with a leading space; empty if no name is near."""
    nearest = difflib.get_close_matches(mistyped[:200], list(names), n=3)
    return f" Did you mean {' or '.join(nearest)}?" if nearest else ""
