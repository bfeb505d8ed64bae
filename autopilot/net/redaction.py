"""Taking our credentials out of an answer, however an API spells them, and our addresses out of an error."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from html.entities import codepoint2name
from itertools import chain, product
from typing import AnyStr, TypeVar, cast

from autopilot.net.addresses import split_url

REDACTED = "[redacted]"
# A shorter secret, such as the placeholder password "x", is also part of ordinary words.
_SHORTEST_FOUND_INSIDE_WORDS = 6
_SHORTEST_BASE64 = 8
_LONGEST_FORM_OF_A_BYTE = 20

Data = TypeVar("Data")


def redact(data: Data, secrets: Iterable[str]) -> Data:
    """A copy of bytes, text or a parsed JSON value (its keys too) without any of the secrets."""
    known = frozenset(secret for secret in secrets if secret)
    if not known:
        return data
    if isinstance(data, bytes):
        return cast(Data, _bytes_pattern(known, "utf-8").sub(REDACTED.encode(), data))
    pattern = _pattern(known)
    # Most answers echo nothing, and one search is far quicker than a walk. Escapes such as \n blur the
    # edges of words, so a short secret always gets the walk.
    if min(map(len, known)) >= _SHORTEST_FOUND_INSIDE_WORDS and not pattern.search(json.dumps(data)):
        return data
    return cast(Data, _redact_value(data, pattern))


class RedactedChunks:
    """A body without the secrets, wherever its chunks divide them. `charset` is None unless it is text."""

    def __init__(
        self,
        chunks: Iterable[bytes],
        secrets: Iterable[str],
        *,
        charset: str | None,
        is_cut: Callable[[], bool],
    ) -> None:
        # Any large binary holds a short secret by chance, and would be ruined.
        shortest = 1 if charset else _SHORTEST_FOUND_INSIDE_WORDS
        self._secrets = frozenset(secret for secret in secrets if len(secret) >= shortest)
        self._chunks, self._charset, self._is_cut = chunks, charset or "utf-8", is_cut
        self.found = False

    def __iter__(self) -> Iterator[bytes]:
        if not self._secrets:
            yield from self._chunks
            return
        pattern, held = _bytes_pattern(self._secrets, self._charset), _longest_form(self._secrets)
        pending, done = bytearray(), 0  # One byte that is done stays, for telling where a word begins.
        for chunk in chain(self._chunks, [None]):
            pending += chunk or b""
            settled = len(pending) if chunk is None else len(pending) - held
            if chunk is not None and settled < held:
                continue
            data, pieces = bytes(pending), []
            while (match := pattern.search(data, done)) and match.start() < settled:
                pieces += [data[done : match.start()], REDACTED.encode()]
                done, self.found = match.end(), True
            rest = data[done:settled]
            if chunk is None and self._is_cut():
                rest = _without_partial_match(rest, pattern, held)
            yield b"".join([*pieces, rest])
            del pending[: max(done, settled) - 1]
            done = 1


def without_broken_secret(text: str, secrets: Iterable[str]) -> str:
    """For a text that was cut, perhaps in the middle of one."""
    known = frozenset(filter(None, secrets))
    return _without_partial_match(text, _pattern(known), _longest_form(known)) if known else text


def withheld(message: str, roles: Mapping[str, str]) -> str:
    """For a requester, who is not to learn where calls go. `roles` has what to put for each URL's host."""
    origins = [(split_url(url)[0], role) for url, role in roles.items() if url]
    words = {name: role for origin, role in origins for name in (origin.host, origin.authority, str(origin))}
    if words:
        names = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        message = re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda found: words[found[0]], message)
    return message[0].upper() + message[1:]


def _without_partial_match(data: AnyStr, pattern: re.Pattern[AnyStr], longest: int) -> AnyStr:
    import regex  # Slow to import, and seldom needed.

    found = regex.compile(pattern.pattern).search(data, max(len(data) - longest, 0), partial=True)
    return data[: found.start()] if found else data


def _longest_form(secrets: Iterable[str]) -> int:
    return _LONGEST_FORM_OF_A_BYTE * max(len(each.encode(errors="surrogateescape")) for each in secrets)


def _redact_value(value: object, pattern: re.Pattern[str]) -> object:
    match value:
        case str():
            return pattern.sub(REDACTED, value)
        case dict():
            return {_redact_value(key, pattern): _redact_value(item, pattern) for key, item in value.items()}
        case list() | tuple():
            return [_redact_value(item, pattern) for item in value]
        case int() | float() if not isinstance(value, bool) and pattern.search(str(value)):
            return REDACTED
    return value


@lru_cache(maxsize=256)
def _pattern(secrets: frozenset[str]) -> re.Pattern[str]:
    # Longest first, so that a secret which begins with another goes whole.
    # Many servers read a header's UTF-8 as Latin-1, and echo that.
    misread = {secret.encode(errors="surrogateescape").decode("latin-1") for secret in secrets}
    ordered = sorted(secrets | misread, key=len, reverse=True)
    return re.compile("|".join(form for secret in ordered for form in _forms(secret)))


@lru_cache(maxsize=256)
def _bytes_pattern(secrets: frozenset[str], charset: str) -> re.Pattern[bytes]:
    forms = [_pattern(secrets).pattern.encode(errors="surrogateescape")]
    for secret, other in product(
        secrets, {charset, "latin-1", "utf-16-le", "utf-16-be"} - {"utf-8", "utf-16"}
    ):
        with suppress(UnicodeError):
            if (encoded := secret.encode(other)) != secret.encode():
                forms.append(re.escape(encoded))
    return re.compile(b"|".join(forms))


def _forms(secret: str) -> Iterator[str]:
    spelled = "".join(map(_character_forms, secret))
    yield spelled if len(secret) >= _SHORTEST_FOUND_INSIDE_WORDS else rf"(?<![^\W_]){spelled}(?![^\W_])"
    yield "".join(map(_percent_encoded, secret))
    raw = secret.encode(errors="surrogateescape")
    for offset in range(3):
        # Inside a longer base64 text (user:password, say) the secret starts at one of three offsets.
        # The characters at its edges also depend on its neighbours, and are left out.
        encoded = base64.b64encode(bytes(offset) + raw).decode()
        core = encoded[-(-offset * 8 // 6) : (offset + len(raw)) * 8 // 6]
        if len(core) >= _SHORTEST_BASE64:
            url_safe = {"+": f"(?:{_character_forms('+')}|-)", "/": f"(?:{_character_forms('/')}|_)"}
            yield "".join(url_safe.get(character, character) for character in core) + r"(?:\w?={1,2})?"


def _character_forms(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    point = ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    forms = [
        _percent_encoded(character),
        "".join(rf"\\{{1,4}}u(?i:{unit})" for unit in units),
        rf"&#0{{0,8}}{point};|&#(?i:x0{{0,8}}{point:x});",
    ]
    if 0x80 <= point <= 0xFF:
        forms.append(f"%(?i:{point:02x})")
    if name := "apos" if character == "'" else codepoint2name.get(point):
        forms.append(f"&{name};")
    if character in '"/\\':
        forms.append(rf"\\{{1,7}}{re.escape(character)}")  # JSON, or JSON inside JSON
    elif point < 0x20:
        forms.append(r"\\{0,3}" + re.escape(json.dumps(character)[1:-1]))
    elif character == " ":
        forms.append(r"\+")
    return f"(?:{'|'.join([*forms, re.escape(character)])})"


def _percent_encoded(character: str) -> str:
    """Once or twice: a URL inside a query is encoded again."""
    return "".join(f"%(?:25)?(?i:{byte:02x})" for byte in character.encode(errors="surrogateescape"))
