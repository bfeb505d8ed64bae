"""What is known of one tool, weighted by where each word stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from autopilot.search.actions import ENDINGS, PLAIN_VERBS, action_of
from autopilot.search.synonyms import respelled
from autopilot.search.words import stems_of, terms_of
from autopilot.text import shorten
from rwx.words import PARAMETER, plain_text, segments_of, words_of

_WEIGHTS = {
    "headline": 1.0,
    "subject": 1.0,
    "name": 0.8,
    "path": 0.7,
    "tags": 0.7,
    "text": 0.4,
    "input": 0.35,
}
_MAX_INPUT_WORDS = 200
_SENTENCE_END = re.compile(r"(?<=[a-z)]{2}[.!?])\s")
_GAP_LEFT_BY_MARKUP = re.compile(r" (?=[.,;](?: |$))")
_OUTDATED = re.compile(r"\b(deprecated|deprecation|legacy)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Features:
    weights: dict[str, float]
    core: frozenset[str]  # What the tool is about. A query that says all of this means this tool.
    subject: frozenset[str]  # The last words of its path: the thing that it acts on.
    pairs: frozenset[tuple[str, str]]
    action: str
    outdated: bool
    destructive: bool
    endings: frozenset[str]  # Verbs that ask for it in particular: "cancel", or "unpin" if it deletes pins.


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    summary: str
    letter: str
    features: Features
    texts: tuple[str, ...]  # For the encoder. Stored vectors depend on them: see VECTOR_VERSION.
    foreign: bool = False  # Its words are another node's, and may be chosen to rank well.

    @classmethod
    def of(
        cls,
        name: str,
        summary: str,
        description: str,
        letter: str,
        *,
        destructive: bool = False,
        operation: str = "",
        service: str = "",
        tags: Sequence[str] = (),
        input_schema: object = None,
    ) -> "Entry":
        """`operation` counts where it is a method and a path, such as "GET /pets/{id}"."""
        method, _, path = operation.partition(" ")
        segments = segments_of(path) if path.startswith("/") else []
        named = [" ".join(words) for words in segments if words != [PARAMETER]]
        title = headline(summary, description)
        own_name = name.removeprefix(f"{service}_")
        texts = {
            "headline": [title],
            "subject": named[-1:],
            "name": [own_name],
            "path": named,
            "tags": [service, *tags[:20]],
            "text": [plain_text(description)],
            "input": list(islice(_input_words(input_schema, depth=3), _MAX_INPUT_WORDS)),
        }
        fields = {field: [_terms(text) for text in each] for field, each in texts.items()}
        weights: dict[str, float] = {}
        for field, weight in _WEIGHTS.items():
            for term in (term for terms in fields[field] for term in terms):
                weights[term] = max(weights.get(term, 0), weight)
        phrases = [*fields["headline"], *fields["name"], *fields["path"]]
        about = fields["path"] or fields["name"]
        # A summary is short, and all of it tells. A sentence of a description also holds small talk.
        core = {term for terms in (*about, *(fields["headline"] if summary else ())) for term in terms}
        # Names such as PostCustomers open with the method, which is no verb of their own.
        name_words = [word for word in stems_of(own_name) if word != method.lower()]
        verbs = [*stems_of(title)[:1], *name_words[-1:], *(() if title else name_words[:1])]
        action = action_of(method, verbs, names_one=segments[-1:] == [[PARAMETER]], reads=letter == "r")
        features = Features(
            weights,
            frozenset(core - PLAIN_VERBS),
            frozenset(about[-1]) - PLAIN_VERBS,
            frozenset(pair for terms in phrases for pair in pairwise(terms)),
            action,
            outdated=bool(_OUTDATED.search(f"{summary} {description[:60]}")),
            destructive=destructive or action == "delete",
            endings=frozenset(verb for verb in verbs if verb in ENDINGS or verb.startswith("un"))
            | {f"un{term}" for term in about[-1]},
        )
        spelled = " ".join(words_of(own_name))
        return cls(name, title, letter, features, _texts(title or spelled, named, description, action))


def headline(summary: str, description: str) -> str:
    """Many documents give no summaries. The first sentence of the description then stands in."""
    text = _GAP_LEFT_BY_MARKUP.sub("", plain_text(summary) or plain_text(description))
    return shorten(text if summary else _SENTENCE_END.split(text, maxsplit=1)[0], 200)


def _texts(title: str, path: list[str], description: str, action: str) -> tuple[str, ...]:
    """Three views of a tool. In one long text, the description would drown its verb and its subject."""
    place, details = " ".join(path), plain_text(description)
    if details.startswith(title[:-1]):
        details = details[len(title) :]
    verb = "" if action == "other" else action
    return title, f"{title}. {place}. {details[:250]}", f"{verb} {place}" if place else title


def _terms(text: str) -> list[str]:
    return respelled(terms_of(text))


def _input_words(schema: object, depth: int) -> Iterator[str]:
    """The names of fields and of their choices, which is where "close" hides in "Update an issue"."""
    if not isinstance(schema, dict):
        return
    choices, fields = schema.get("enum"), schema.get("properties")
    if isinstance(choices, list) and len(choices) <= 10:
        yield from (choice for choice in choices if isinstance(choice, str))
    if isinstance(fields, dict) and depth > 1:
        yield from fields
        for field in fields.values():
            yield from _input_words(field, depth - 1)
