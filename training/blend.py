"""Calibrate: fit how the two models' logits add up, on vendors that neither was trained on."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from rwx.model import Blend
from rwx.model.encoder import Encoder
from rwx.model.features import method_group
from rwx.model.linear import linear_scores
from rwx.model.text import encoder_text
from rwx.verdict import LETTERS
from training.dataset import Example, nameless
from training.linear import NAMELESS_WEIGHT, features

GROUPS = ("GET", "POST", "PUT", "DELETE")

# The tuning vendors are few, so a bias has to earn its size.
_BIAS_PENALTY = 30.0


def fit_blend(examples: Sequence[Example], encoder: Encoder, linear: Mapping[str, Sequence[int]]) -> Blend:
    facts = [example.facts for example in examples]
    facts += [nameless(each) for each in facts]
    weights = np.repeat([1, NAMELESS_WEIGHT], len(examples))
    letters = [LETTERS.index(example.letter) for example in examples] * 2
    groups = [GROUPS.index(method_group(each.method)) for each in facts]
    from_encoder = np.array(encoder.scores([encoder_text(each) for each in facts]))
    from_linear = np.array([linear_scores(linear, features(each)) for each in facts])

    def loss(parameters: np.ndarray) -> float:
        bias = parameters[2:].reshape(len(GROUPS), len(LETTERS))
        scores = parameters[0] * from_encoder + parameters[1] * from_linear + bias[groups]
        surprise = -log_softmax(scores, axis=1)[np.arange(len(facts)), letters]
        return float(weights @ surprise + _BIAS_PENALTY * (bias**2).sum())

    best = minimize(loss, [0.5, 0.5, *[0.0] * (len(GROUPS) * len(LETTERS))]).x.round(3)
    bias = dict(zip(GROUPS, best[2:].reshape(len(GROUPS), -1).tolist(), strict=True))
    return Blend(float(best[0]), float(best[1]), bias)
