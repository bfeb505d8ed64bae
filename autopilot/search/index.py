"""Ranking tools for a query, by their words, their meaning, and whether they do what its verb asks.

By words, a tool gains by how much of the query it answers, with rare words counting most, and by how
little else it is about.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import zip_longest
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from autopilot.search.encoder import DIMENSIONS, Floats, load_encoder
from autopilot.search.entries import Entry
from autopilot.search.queries import Concept, Query, read_query
from rwx.words import MAX_TEXT

# Within the score by words
_FOCUS = 0.5
_SUBJECT = 0.2
_ACTION = 0.5
_PAIR = 0.1
_OUTDATED = 0.85
# Beside that score, fitted to the tuning wordings
_MEANING_WEIGHT = 1.6
_ACTION_WEIGHT = 0.25
_BREADTH_WEIGHT = 0.05
_UNASKED_DESTRUCTION = 0.13

_LEAST_CLOSENESS = 0.25  # For a tool that shares no word with the query.

Key = TypeVar("Key", bound=Hashable)


class _Postings(Generic[Key]):
    """For each key, the entries that have it, and how strongly."""

    def __init__(self, rows: Sequence[Mapping[Key, float]]) -> None:
        self._size = len(rows)
        columns: dict[Key, dict[int, float]] = defaultdict(dict)
        for number, row in enumerate(rows):
            for key, weight in row.items():
                columns[key][number] = weight
        self.columns = {
            key: (np.array(list(column)), np.array(list(column.values()), dtype=np.float32))
            for key, column in columns.items()
        }

    def scores(self, asked: Mapping[Key, float]) -> Floats:
        total = np.zeros(self._size, dtype=np.float32)
        for key, worth in asked.items():
            if column := self.columns.get(key):
                total[column[0]] += worth * column[1]
        return total


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._by_name = {entry.name.lower(): entry for entry in reversed(entries)}
        features = [entry.features for entry in entries]
        self._terms = _Postings([each.weights for each in features])
        self._rarity = {
            term: math.log(1 + len(entries) / weights.sum())
            for term, (_, weights) in self._terms.columns.items()
        }
        self._cores = _Postings([self._shares(each.core) for each in features])
        self._subjects = _Postings([self._shares(each.subject) for each in features])
        self._pairs = _Postings([dict.fromkeys(each.pairs, 1) for each in features])
        self._actions = _Postings([{each.action: 1} for each in features])
        self._endings = _Postings([dict.fromkeys(each.endings, 1) for each in features])
        self._breadth = np.log([1 + len(each.core) for each in features], dtype=np.float32)
        self._outdated = np.array([each.outdated for each in features], dtype=bool)
        self._destructive = np.array([each.destructive for each in features], dtype=bool)
        self._foreign = np.array([entry.foreign for entry in entries], dtype=bool)
        self._vectors = np.zeros((len(entries), DIMENSIONS), dtype=np.float32)
        self._embedded = np.zeros(len(entries), dtype=bool)

    def set_vector(self, number: int, vector: Floats) -> None:
        """From now on, the entry at this place is also found by its meaning."""
        self._vectors[number] = vector
        self._embedded[number] = True

    def search(self, text: str, limit: int) -> list[Entry]:
        """The best matches first. An empty query gives the first entries."""
        if not text.strip():
            return list(self._entries[:limit])
        query = read_query(text, self._rarity)
        by_own_verb = self._endings.scores(dict.fromkeys(query.endings, 1)) > 0
        unasked = self._destructive & ~(by_own_verb | query.destroys)
        ranked = self._ranked(text, query, unasked)
        ours, theirs = (np.flatnonzero(self._foreign[ranked] == side)[:limit] for side in (False, True))
        found = [ranked[rank] for rank in _fairly_mixed(ours.tolist(), theirs.tolist())]
        if found and unasked[found[0]]:
            harmless = ranked[~unasked[ranked]]
            lead = min(harmless, key=lambda number: bool(self._foreign[number]), default=None)
            found = [] if lead is None else [lead, *(number for number in found if number != lead)]
        entries = [self._entries[number] for number in found]
        if named := self._by_name.get(text.strip().lower()):
            entries = [named, *(entry for entry in entries if entry is not named)]
        return entries[:limit]

    def _ranked(self, text: str, query: Query, unasked: NDArray[np.bool_]) -> NDArray[np.intp]:
        action = self._actions.scores(query.actions)
        words = self._word_scores(query) * (1 - _ACTION + _ACTION * action)
        scores, matches = words - _UNASKED_DESTRUCTION * unasked, words > 0
        if query.concepts and self._embedded.any() and (encoder := load_encoder()):
            closeness = np.einsum("ij,j", self._vectors, encoder.vector([text[:MAX_TEXT]]))  # On one thread
            matches |= closeness >= _LEAST_CLOSENESS
            # An entry without a vector is taken to be as close as its words suggest.
            known = closeness[self._embedded]
            guess = np.interp(words, [0, words.max()], [np.median(known), known.max()])
            scores += _MEANING_WEIGHT * np.where(self._embedded, closeness, guess)
            scores += _ACTION_WEIGHT * action - _BREADTH_WEIGHT * self._breadth
        numbers = np.flatnonzero(matches)
        return numbers[np.argsort(-scores[numbers], kind="stable")]

    def _word_scores(self, query: Query) -> Floats:
        """About 1 at best. Words that no tool has lower every score, so that meaning counts for more."""
        answered, possible = np.zeros(len(self._entries), dtype=np.float32), 0.0
        for concept in query.concepts:
            answers = self._answers(concept)
            answered += concept.weight * answers
            possible += concept.weight * (answers.max(initial=0) or math.log(2 + len(self._entries)))
        answered *= 1 - _FOCUS + _FOCUS * self._cores.scores(query.spoken)
        answered *= 1 - _SUBJECT + _SUBJECT * self._subjects.scores(query.spoken)
        answered *= 1 + _PAIR * np.minimum(2, self._pairs.scores(dict.fromkeys(query.pairs, 1)))
        answered[self._outdated] *= _OUTDATED
        return answered / (possible or 1)

    def _answers(self, concept: Concept) -> Floats:
        """What the concept is worth to each entry, by its best reading there."""
        readings = {
            terms: fit for terms, fit in concept.readings.items() if set(terms) <= self._rarity.keys()
        }
        rarities = {terms: max(self._rarity[term] for term in terms) for terms in readings if terms}
        # A rare synonym must not outweigh the word that was said.
        ceiling = max((rarities[terms] for terms in rarities if readings[terms] == 1), default=math.inf)
        best = np.zeros(len(self._entries), dtype=np.float32)
        for terms, rarity in rarities.items():
            worth = readings[terms] * min(rarity, ceiling)
            best = np.maximum(best, np.min([self._terms.scores({term: worth}) for term in terms], axis=0))
        return best

    def _shares(self, terms: frozenset[str]) -> dict[str, float]:
        whole = sum(self._rarity[term] for term in terms)
        return {term: self._rarity[term] / whole for term in terms}


def _fairly_mixed(ours: list[int], theirs: list[int]) -> list[int]:
    """Two lists of ranks as one. However well they score, theirs get at most every other place."""
    places = {rank: float(rank) for rank in ours}
    for rank, rival in zip_longest(theirs, ours[: len(theirs)], fillvalue=math.inf):
        places[int(rank)] = max(rank, rival + 0.5)
    return sorted(places, key=places.__getitem__)
