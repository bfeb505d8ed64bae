"""The local model: a linear model reads every operation, and an encoder joins it where it is unsure."""

import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rwx.facts import Facts
from rwx.model.features import features_of, method_group
from rwx.model.linear import linear_scores
from rwx.model.text import encoder_text
from rwx.rules import Ruling
from rwx.verdict import LETTERS, Letter

if TYPE_CHECKING:
    from rwx.model.encoder import Encoder

WEIGHTS = Path(__file__).with_name("weights")
FORMAT = 1

# Where the linear model is this sure of the rules' letter, the encoder is not asked.
SURE = 0.97


class Chances(NamedTuple):
    r: float
    w: float
    x: float

    @classmethod
    def from_scores(cls, scores: Sequence[float]) -> "Chances":
        powers = [math.exp(score - max(scores)) for score in scores]
        return cls(*(power / sum(powers) for power in powers))

    def of(self, letter: Letter) -> float:
        return self[LETTERS.index(letter)]

    def __str__(self) -> str:
        return f"r {self.r:.0%}, w {self.w:.0%}, x {self.x:.0%}"


class Blend(NamedTuple):
    """How the logits of the two models add up to calibrated ones, as fitted on the tuning vendors."""

    encoder: float
    linear: float
    bias: dict[str, list[float]]
    """By method group."""

    def chances(self, method: str, encoder: Sequence[float], linear: Sequence[float]) -> Chances:
        terms = zip(encoder, linear, self.bias[method_group(method)], strict=True)
        return Chances.from_scores([self.encoder * e + self.linear * n + bias for e, n, bias in terms])


class LocalModel:
    def __init__(self, folder: Path = WEIGHTS) -> None:
        self._folder = folder
        stored = json.loads((folder / "model.json").read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its weights have format {stored['format']}, not {FORMAT}")
        self.name: str = stored["name"]
        self._blend = Blend(**stored["blend"])
        self._linear: dict[str, list[int]] = stored["linear"]

    def chances(self, rows: Sequence[tuple[Facts, Ruling]]) -> list[Chances]:
        linear = [linear_scores(self._linear, features_of(*row)) for row in rows]
        chances = [Chances.from_scores(scores) for scores in linear]
        unsure = [i for i, (_, ruling) in enumerate(rows) if chances[i].of(ruling.verdict.letter) < SURE]
        if unsure:
            encoded = self._encoder.scores([encoder_text(rows[i][0]) for i in unsure])
            for i, scores in zip(unsure, encoded, strict=True):
                chances[i] = self._blend.chances(rows[i][0].method, scores, linear[i])
        return chances

    @cached_property
    def _encoder(self) -> "Encoder":
        from rwx.model.encoder import Encoder  # ONNX Runtime is slow to import.

        return Encoder(self._folder)
