"""What the linear model sees of one operation. Changing it means training again."""

from itertools import pairwise

from rwx.facts import Facts
from rwx.rules import Ruling
from rwx.verdict import READ_METHODS
from rwx.words import PARAMETER, plain_text, segments_of, stem, words_of


def method_group(method: str) -> str:
    if method in READ_METHODS:
        return "GET"
    return "PUT" if method == "PATCH" else method


def features_of(facts: Facts, ruling: Ruling) -> set[str]:
    """Words and word pairs by where they stand, the rules' verdict, and the document's hints."""
    segments = [[stem(word) for word in segment] for segment in segments_of(facts.path)]
    literals = [segment for segment in segments if segment != [PARAMETER]]
    last = literals[-1] if literals else []
    path = [word for segment in segments[-5:] for word in segment]
    name = _stems(facts.operation_id)[-10:]
    summary = _stems(plain_text(facts.summary))[:16]
    description = _stems(plain_text(facts.description))[:30]
    title = summary or description[:8]

    leading = {
        f"rule:{ruling.rule} {ruling.verdict.letter}",
        f"ruled:{ruling.verdict.evidence} {ruling.verdict.letter}",
        *(f"end:{word}" for word in path[-1:]),
        *(f"last:{word}" for word in last),
        *(f"lead:{word}" for word in (*title[:1], *name[:1])),
        *(f"tail:{word}" for word in name[-1:]),
        *(f"key:{word}" for word in (*last, *name, *title)),
        *(hint for hint in facts.hints if not hint.startswith(("field:", "scope:"))),
        "named" if name or title else "nameless",
    }
    group = method_group(facts.method)
    return {
        group,
        *leading,
        *(f"{group} {feature}" for feature in leading),
        *facts.hints,
        *(f"word:{word}" for word in (*path, *name, *summary, *description)),
        *(f"pair:{a} {b}" for words in (path, name, summary, description) for a, b in pairwise(words)),
        *(f"root:{word[:5]}" for word in (*last, *name, *title) if len(word) > 4),
    }


def _stems(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]
