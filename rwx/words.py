"""Turn names, paths and prose into lower-case words."""

import re

# No rule or model reads further than this, so a huge name or description costs nothing.
MAX_TEXT = 600

PARAMETER = "*"

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_TEMPLATE = re.compile(r"\{[^{}/]*\}|(?<=/):\w+")
_MARKUP = re.compile(r"<[^<>]*>|\]\([^()]*\)|https?://\S+|&#?\w+;")
_DECORATION = re.compile(r"[\s*_`#>|\[\]\\]+")
_FILLER_SEGMENT = re.compile(r"api|rest|v?\d[\d.]*(?:(?:alpha|beta)\d*)?", re.IGNORECASE)


def words_of(text: str) -> list[str]:
    """`getHTTPStatus_v2` gives get, http, status, v."""
    return [word.lower() for word in _WORD.findall(text[:MAX_TEXT])]


def segments_of(path: str) -> list[list[str]]:
    """The words of each path segment, without versions. A template or an id is `[PARAMETER]`."""
    segments = []
    for segment in re.split(r"[/:#?]", _TEMPLATE.sub("/0/", path[-MAX_TEXT:])):
        if segment.isdigit():
            segments.append([PARAMETER])
        elif not _FILLER_SEGMENT.fullmatch(segment) and (words := words_of(segment.removesuffix(".json"))):
            segments.append(words)
    return segments


def plain_text(prose: str) -> str:
    """The start of a summary or description, without Markdown, HTML or links."""
    return _DECORATION.sub(" ", _MARKUP.sub(" ", prose[:MAX_TEXT])).strip()


def stem(word: str) -> str:
    """The singular of a noun or the plain form of a verb, as far as a final s tells."""
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "sis", "this", "alias")):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "shes", "ches", "xes", "iases", "tuses")) else word[:-1]
