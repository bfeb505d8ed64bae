"""The fine-tuned sentence encoder, run by ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]

from rwx.model.wordpiece import WordPiece

_MAX_THREADS = 4


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / "encoder.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._wordpiece = WordPiece(folder / "vocab.txt")

    def scores(self, texts: Sequence[str]) -> list[list[float]]:
        """The logits of r, w and x for each text."""
        distinct = list(dict.fromkeys(texts))
        with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as pool:
            by_text = dict(zip(distinct, pool.map(self._score, distinct), strict=True))
        return [by_text[text] for text in texts]

    def _score(self, text: str) -> list[float]:
        # One row a run: int8 scales are taken over the whole input, so rows in a batch would sway each other.
        tokens = self._wordpiece.tokens(text)
        [logits] = self._session.run(None, {"tokens": np.array([tokens], dtype=np.int64)})
        return [float(logit) for logit in logits[0]]
