"""Taking our credentials out of an answer, however an API spells them, and our addresses out of an error."""

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from html.entities import codepoint2name
from typing import TypeVar, cast

from autopilot.net.addresses import split_url

REDACTED = "[redacted]"
# A shorter secret, such as the placeholder password "x", is also part of ordinary words.
_SHORTEST_FOUND_INSIDE_WORDS = 6
_SHORTEST_BASE64 = 8

Data = TypeVar("Data")


def redact(data: Data, secrets: Iterable[str]) -> Data:
    """A copy of bytes, text or a parsed JSON value (its keys too) without any of the secrets."""
    known = frozenset(secret for secret in secrets if secret)
    if not known:
        return data
    pattern = _pattern(known)
    if isinstance(data, bytes):
        text = pattern.sub(REDACTED, data.decode(errors="surrogateescape"))
        return cast(Data, text.encode(errors="surrogateescape"))
    # Most answers echo nothing, and one search is far quicker than a walk. Escapes such as \n blur the
    # edges of words, so a short secret always gets the walk.
    if min(map(len, known)) >= _SHORTEST_FOUND_INSIDE_WORDS and not pattern.search(json.dumps(data)):
        return data
    return cast(Data, _redact_value(data, pattern))


def withheld(message: str, roles: Mapping[str, str]) -> str:
    """For a requester, who is not to learn where calls go. `roles` has what to put for each URL's host."""
    origins = [(split_url(url)[0], role) for url, role in roles.items() if url]
    words = {name: role for origin, role in origins for name in (origin.host, origin.authority, str(origin))}
    if words:
        names = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
        message = re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda found: words[found[0]], message)
    return message[0].upper() + message[1:]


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
    ordered = sorted(secrets, key=len, reverse=True)
    return re.compile("|".join(form for secret in ordered for form in _forms(secret)))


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
        rf"&#0*{point};|&#(?i:x0*{point:x});",
    ]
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
