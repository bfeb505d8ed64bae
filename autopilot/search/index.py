"""Ranking tools for a query.

Three things count: how much of the query a tool answers, with rare words counting most; how little
else the tool is about; and whether it does what the query's verb asks.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from autopilot.search.entries import Entry
from autopilot.search.queries import Concept, Query, read_query

_FOCUS = 0.5
_SUBJECT = 0.2
_ACTION = 0.5
_PAIR = 0.1
_OUTDATED = 0.85


class Index:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._by_name = {entry.name.lower(): entry for entry in reversed(entries)}
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)
        for number, entry in enumerate(entries):
            for term, weight in entry.features.weights.items():
                self._weights[term][number] = weight
        self._rarity = {
            term: math.log(1 + len(entries) / sum(weights.values()))
            for term, weights in self._weights.items()
        }

    def search(self, text: str, limit: int) -> list[Entry]:
        """The best matches first. An empty query gives the first entries."""
        if not text.strip():
            return list(self._entries[:limit])
        scores = self._scores(read_query(text, self._rarity))
        ranked = [self._entries[number] for number in sorted(scores, key=lambda each: (-scores[each], each))]
        found = _fairly_mixed(ranked)
        if named := self._by_name.get(text.strip().lower()):
            found = [named, *(entry for entry in found if entry is not named)]
        return found[:limit]

    def _scores(self, query: Query) -> dict[int, float]:
        answered: dict[int, float] = defaultdict(float)
        spoken: dict[str, float] = defaultdict(float)
        for concept in query.concepts:
            for number, worth in self._answers(concept).items():
                answered[number] += concept.weight * worth
            for reading, fit in concept.readings.items():
                for term in reading:
                    spoken[term] = max(spoken[term], fit)
        scores = {}
        for number, worth in answered.items():
            features = self._entries[number].features
            scores[number] = (
                worth
                * (1 - _FOCUS + _FOCUS * self._share(features.core, spoken))
                * (1 - _SUBJECT + _SUBJECT * self._share(features.subject, spoken))
                * (1 - _ACTION + _ACTION * query.actions.get(features.action, 0))
                * (1 + _PAIR * min(2, len(features.pairs & query.pairs)))
                * (_OUTDATED if features.outdated else 1)
            )
        return scores

    def _answers(self, concept: Concept) -> dict[int, float]:
        """What the concept is worth to each entry, by its best reading there."""
        readings = {
            terms: fit for terms, fit in concept.readings.items() if set(terms) <= self._rarity.keys()
        }
        rarities = {terms: max(self._rarity[term] for term in terms) for terms in readings if terms}
        # A rare synonym must not outweigh the word that was said.
        ceiling = max((rarities[terms] for terms in rarities if readings[terms] == 1), default=math.inf)
        best: dict[int, float] = defaultdict(float)
        for terms, rarity in rarities.items():
            for number in self._weights[terms[0]]:
                if weight := min(self._weights[term].get(number, 0) for term in terms):
                    best[number] = max(best[number], readings[terms] * min(rarity, ceiling) * weight)
        return best

    def _share(self, terms: frozenset[str], spoken: dict[str, float]) -> float:
        whole = sum(self._rarity[term] for term in terms)
        return sum(self._rarity[term] * spoken.get(term, 0) for term in terms) / whole if whole else 0


def _fairly_mixed(ranked: list[Entry]) -> list[Entry]:
    """However well they score, foreign entries get at most every other place while ours are left."""
    ours = [(rank, entry) for rank, entry in enumerate(ranked) if not entry.foreign]
    theirs = [(rank, entry) for rank, entry in enumerate(ranked) if entry.foreign]
    places = [(float(rank), entry) for rank, entry in ours]
    for (rank, entry), rival in zip_longest(theirs, ours[: len(theirs)]):
        places.append((max(rank, rival[0] + 0.5 if rival else len(ranked) + rank), entry))
    return [entry for _, entry in sorted(places, key=lambda place: place[0])]
