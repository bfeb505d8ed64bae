"""Text as a vector, so that texts of like meaning lie close together."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rwx.model import WEIGHTS
from rwx.model.wordpiece import WordPiece

logger = logging.getLogger(__name__)

MODEL = Path(__file__).with_name("weights") / "encoder.onnx"
DIMENSIONS = 384

Floats = NDArray[np.float32]


class Encoder:
    def __init__(self) -> None:
        import onnxruntime  # type: ignore[import-untyped]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])
        self._wordpiece = WordPiece(WEIGHTS / "vocab.txt")

    def vector(self, texts: Sequence[str]) -> Floats:
        """What the texts mean together, each counting the same however long it is."""
        return _unit(np.sum([self._encode(text) for text in texts], axis=0))

    def _encode(self, text: str) -> Floats:
        tokens = np.array([self._wordpiece.tokens(text)], dtype=np.int64)
        inputs = {"attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        [states] = self._session.run(None, {"input_ids": tokens, **inputs})
        return _unit(states[0].mean(axis=0))


@cache
def load_encoder() -> Encoder | None:
    try:
        return Encoder()
    except Exception as error:  # ONNX Runtime's errors have no narrower class in common.
        logger.warning("Tools are searched by words alone, since the model did not load: %s", error)
        return None


def _unit(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
