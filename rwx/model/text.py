"""The line of text that the encoder reads for one operation. Changing it means training again."""

from rwx.facts import Facts
from rwx.words import plain_text, segments_of, stem, words_of

_SHAPES = {
    "child:DELETE": "collection",
    "sibling:GET": "readable",
    "answer:201": "201",
    "answer:202": "202",
    "answer:204": "204",
    "body:none": "empty",
}


def encoder_text(facts: Facts) -> str:
    """Method, end of the path, name, summary and start of the description, saying nothing twice."""
    path = " / ".join(" ".join(segment[-8:]) for segment in segments_of(facts.path)[-5:])
    name = " ".join(words_of(facts.operation_id)[-10:])
    summary = _first_words(plain_text(facts.summary), 24)
    description = _first_words(plain_text(facts.description), 30)

    said = _stems(f"{facts.method} {path} {summary} api v by id using controller")
    if _stems(name) <= said:
        name = ""
    if _stems(description) <= said:
        description = ""
    return f"{facts.method} {path} | {name} | {summary} | {description or _hints_in_words(facts)}".lower()


def _hints_in_words(facts: Facts) -> str:
    """Where a document has no description, the shape of the operation stands in for one."""
    fields = [hint.removeprefix("field:") for hint in facts.hints if hint.startswith("field:")]
    shape = [word for hint, word in _SHAPES.items() if hint in facts.hints]
    return " ".join([";", *shape, ":", *fields[:8]])


def _first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


def _stems(text: str) -> set[str]:
    return {stem(word) for word in words_of(text)}
