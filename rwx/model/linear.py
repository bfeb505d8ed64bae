"""A linear model over `features_of`: quick enough to read every operation."""

from collections.abc import Iterable, Mapping, Sequence

SCALE = 1000
"""Weights are whole thousandths, so that their sum does not depend on the order of the features."""


def linear_scores(weights: Mapping[str, Sequence[int]], features: Iterable[str]) -> list[float]:
    """The logits of r, w and x. A feature's weights are those of w and x, relative to r."""
    known = [weights[feature] for feature in features if feature in weights]
    return [0.0, sum(w for w, _ in known) / SCALE, sum(x for _, x in known) / SCALE]
