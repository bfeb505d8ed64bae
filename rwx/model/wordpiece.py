"""BERT's uncased WordPiece, shared by training and labelling.

The `tokenizers` package cannot serve both: `transformers` holds it below 1.0, where its interface changed.
"""

import re
import unicodedata
from itertools import islice
from pathlib import Path

MAX_TOKENS = 64
_MAX_WORD_LENGTH = 100
_WORD_OR_SIGN = re.compile(r"[^\W_]+|\S")


class WordPiece:
    def __init__(self, vocabulary: Path) -> None:
        pieces = vocabulary.read_text(encoding="utf-8").splitlines()
        self._ids = {piece: number for number, piece in enumerate(pieces)}

    def tokens(self, text: str) -> list[int]:
        decomposed = unicodedata.normalize("NFD", text.lower())
        words = _WORD_OR_SIGN.findall("".join(c for c in decomposed if not unicodedata.combining(c)))
        pieces = islice((piece for word in words for piece in self._pieces(word)), MAX_TOKENS - 2)
        return [self._ids[piece] for piece in ("[CLS]", *pieces, "[SEP]")]

    def _pieces(self, word: str) -> list[str]:
        """The longest known pieces from the left. All but the first are marked with ##."""
        pieces: list[str] = []
        while word:
            mark = "##" if pieces else ""
            end = next((end for end in range(len(word), 0, -1) if mark + word[:end] in self._ids), 0)
            if end == 0 or len(word) > _MAX_WORD_LENGTH:
                return ["[UNK]"]
            pieces.append(mark + word[:end])
            word = word[end:]
        return pieces
