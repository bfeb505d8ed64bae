"""Fit the linear model."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from rwx.facts import Facts
from rwx.model.features import features_of
from rwx.model.linear import SCALE
from rwx.rules import apply_rules
from training.dataset import Example, nameless

LOOSENESS = 0.12
"""The inverse of the L2 penalty."""

NAMELESS_WEIGHT = 0.3
SMALLEST_WEIGHT = 0.004


def features(facts: Facts) -> set[str]:
    return features_of(facts, apply_rules(facts))


def fit_linear(examples: Sequence[Example]) -> dict[str, list[int]]:
    """Each feature's weights for w and x, relative to r."""
    rows = [features(e.facts) for e in examples] + [features(nameless(e.facts)) for e in examples]
    twice = [*examples, *examples]

    # What only one vendor says teaches nothing about the next.
    vendors = defaultdict(set)
    for row, example in zip(rows, twice, strict=True):
        for feature in row:
            vendors[feature].add(example.vendor)
    shared = {feature for feature in vendors if len(vendors[feature]) > 1}

    sizes = Counter(example.vendor for example in examples)
    weights = np.array([sizes[example.vendor] ** -0.3 for example in examples])
    weights /= weights.mean()

    vectorizer = DictVectorizer()
    model = LogisticRegression(C=LOOSENESS, max_iter=500).fit(
        vectorizer.fit_transform([dict.fromkeys(sorted(row & shared), 1) for row in rows]),
        [example.letter for example in twice],
        sample_weight=np.concatenate([weights, weights * NAMELESS_WEIGHT]),
    )
    # Every row has one feature for its method, which can carry the intercept.
    methods = [vectorizer.vocabulary_[group] for group in ("GET", "POST", "PUT", "DELETE")]
    model.coef_[:, methods] += model.intercept_[:, None]
    relative = (model.coef_[1:] - model.coef_[0]).T
    return {
        feature: [round(weight * SCALE) for weight in pair]
        for feature, pair in zip(vectorizer.feature_names_, relative, strict=True)
        if abs(pair).max() >= SMALLEST_WEIGHT
    }
