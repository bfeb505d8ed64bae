"""A query, read as an action and the things that it speaks of."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import pairwise, takewhile

from autopilot.search.actions import ENDINGS, NEGATIONS, PLAIN_VERBS, Actions, actions_wanted
from autopilot.search.synonyms import MEANINGS, respelled
from autopilot.search.words import FILLER, stem
from rwx.words import stem as singular
from rwx.words import words_of

_MAX_WORDS = 40
_NOUN_OPENERS = ("a", "an", "the", "all", "my", "our", "recent", "latest", "newest", "last", "current")
_LONGEST_PHRASE = max(map(len, MEANINGS))
_SYNONYM_WEIGHT = 0.75
_TYPO_WEIGHT = 0.6
_VERB_WEIGHT = 0.6
_IN_PHRASE_WEIGHT = 0.5
_PLAIN_VERB_WEIGHT = 0.25


@dataclass(frozen=True)
class Concept:
    """One word of a query, with each set of terms that would answer it, and how well."""

    readings: dict[tuple[str, ...], float]
    weight: float


@dataclass(frozen=True)
class Query:
    concepts: list[Concept]
    pairs: set[tuple[str, str]]
    actions: Actions
    spoken: dict[str, float]  # Each term of any reading, with its best fit.
    destroys: bool  # It says "delete" or the like, which asks for any destructive tool.
    endings: set[str]  # Such as "cancel", which may just as well mean a change of state.


def read_query(text: str, vocabulary: Collection[str]) -> Query:
    words = words_of(text)[:_MAX_WORDS]
    stems = respelled([stem(word) for word in words])
    # In "deleted files" and "who removed it", nobody asks for that to be done.
    verbs = [word if word.endswith("ed") else each for word, each in zip(words, stems, strict=True)]
    actions, verb_at = actions_wanted(verbs, opens_with_noun=bool(words) and _opens_a_noun_phrase(words[0]))
    concepts = []
    in_phrases: set[int] = set()
    for place in range(len(stems)):
        for length in range(2, min(_LONGEST_PHRASE, len(stems) - place) + 1):
            if meanings := MEANINGS.get(tuple(stems[place : place + length])):
                concepts.append(Concept(dict.fromkeys(meanings, 1), 1))
                in_phrases.update(range(place, place + length))
    for place, term in enumerate(stems):
        weight = _PLAIN_VERB_WEIGHT if term in PLAIN_VERBS else _VERB_WEIGHT if place == verb_at else 1
        if readings := _readings(term, words[place : place + 2], vocabulary):
            concepts.append(Concept(readings, weight * _IN_PHRASE_WEIGHT if place in in_phrases else weight))
    terms = [term for term in stems if term not in FILLER]
    spoken: dict[str, float] = {}
    for reading, fit in (each for concept in concepts for each in concept.readings.items()):
        spoken |= {term: max(fit, spoken.get(term, 0)) for term in reading}
    endings = set() if "list" in actions else _endings(verbs)
    return Query(concepts, set(pairwise(terms)), actions, spoken, actions.keys() == {"delete"}, endings)


def _endings(verbs: list[str]) -> set[str]:
    said = set(takewhile(lambda verb: verb not in NEGATIONS, verbs))
    meant = {terms[0] for verb in said for terms in MEANINGS.get((verb,), ())}
    return {verb for verb in said | meant if verb in ENDINGS or verb.startswith("un")}


def _opens_a_noun_phrase(word: str) -> bool:
    """As in "refunds", "failed payments" and "my latest order"."""
    inflected = singular(word) != word or (word.endswith("ed") and stem(word) != word)
    return word in _NOUN_OPENERS or (inflected and stem(word) not in FILLER)


def _readings(term: str, with_next: list[str], vocabulary: Collection[str]) -> dict[tuple[str, ...], float]:
    readings = dict.fromkeys(MEANINGS.get((term,), ()), _SYNONYM_WEIGHT)
    if term in FILLER:
        return readings
    if term.startswith("un") and len(term) > 4:  # To unpin is to remove a pin.
        readings[(term[2:],)] = _SYNONYM_WEIGHT
    if not readings and len(term) > 4 and term not in vocabulary:
        candidates = [each for each in vocabulary if each[:2] == term[:2]]
        readings = {(each,): _TYPO_WEIGHT for each in get_close_matches(term, candidates, n=1, cutoff=0.84)}
    for spelling in (with_next[0], "".join(with_next)):  # "user group" for usergroups, "re-run" for rerun
        readings[tuple(respelled([stem(spelling)]))] = 1
    return readings
