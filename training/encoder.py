"""Fine-tune all-MiniLM-L6-v2 to tell r, w and x apart."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, get_linear_schedule_with_warmup

from rwx.facts import Facts
from rwx.model.text import encoder_text
from rwx.model.wordpiece import WordPiece
from rwx.verdict import LETTERS
from training.dataset import Example, nameless

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
EPOCHS = 5
BATCH = 32
RATE = 1.3e-4
RATE_BY_LAYER = 0.87
TOKEN_DROPOUT = 0.06
SEED = 0

log = logging.getLogger(__name__)

Batch = list[tuple[list[int], int]]


class Classifier(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Dropout on attention would cost a third of the time on a CPU.
        self.encoder = AutoModel.from_pretrained(
            BASE_MODEL, add_pooling_layer=False, attention_probs_dropout_prob=0.0
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, len(LETTERS))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        present = tokens != 0
        states = self.encoder(input_ids=tokens, attention_mask=present).last_hidden_state
        mean = (states * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return self.head(mean)


def base_vocabulary() -> Path:
    return Path(hf_hub_download(BASE_MODEL, "vocab.txt"))


def fine_tune(examples: Sequence[Example]) -> Classifier:
    torch.manual_seed(SEED)
    chance = random.Random(SEED)
    wordpiece = WordPiece(base_vocabulary())
    batches = [batch for _ in range(EPOCHS) for batch in _epoch(examples, wordpiece, chance)]

    model = Classifier().train()
    # Frozen word vectors stay comparable with those of words that no training row has.
    model.encoder.embeddings.word_embeddings.requires_grad_(False)
    top_down = [model.head, *reversed(model.encoder.encoder.layer), model.encoder.embeddings]
    groups = [
        {"params": list(part.parameters()), "lr": RATE * RATE_BY_LAYER**depth}
        for depth, part in enumerate(top_down, -1)
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 16, len(batches))
    recent = 0.0
    for step, batch in enumerate(batches, 1):
        tokens = torch.nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids, _ in batch], batch_first=True)
        with torch.autocast("cpu", dtype=torch.bfloat16):
            scores = model(tokens)
        letters = torch.tensor([letter for _, letter in batch])
        loss = torch.nn.functional.cross_entropy(scores.float(), letters, label_smoothing=0.03)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        recent += loss.item()
        if step % 100 == 0:
            log.info("step %d of %d, loss %.3f", step, len(batches), recent / 100)
            recent = 0.0
    return model.eval()


def _epoch(examples: Sequence[Example], wordpiece: WordPiece, chance: random.Random) -> list[Batch]:
    rows = [
        (
            _thinned(wordpiece.tokens(encoder_text(_varied(example.facts, chance))), chance),
            LETTERS.index(example.letter),
        )
        for example in examples
    ]
    chance.shuffle(rows)
    batches = list(_batches_of_like_length(rows))
    chance.shuffle(batches)
    return batches


def _batches_of_like_length(rows: Batch) -> Iterator[Batch]:
    """Padding is wasted work, and lengths are rounded so that a batch still mixes many vendors."""
    rows = sorted(rows, key=lambda row: (len(row[0]) + 3) // 4)
    for start in range(0, len(rows), BATCH):
        yield rows[start : start + BATCH]


def _thinned(tokens: list[int], chance: random.Random) -> list[int]:
    """Without a few tokens, other than the start mark, the method and the end mark."""
    return [*tokens[:2], *(token for token in tokens[2:-1] if chance.random() > TOKEN_DROPOUT), tokens[-1]]


def _varied(facts: Facts, chance: random.Random) -> Facts:
    """The operation as a less thorough document might give it."""
    if facts.method in ("PUT", "PATCH") and chance.random() < 0.2:
        facts = replace(facts, method="PUT" if facts.method == "PATCH" else "PATCH")
    if chance.random() < 0.15:
        facts = replace(facts, hints=())
    roll = chance.random()
    if roll < 0.2:
        return nameless(facts)
    if roll < 0.32 and (facts.summary or facts.operation_id):
        return replace(facts, description="")
    if roll < 0.42 and (facts.summary or facts.description):
        return replace(facts, operation_id="")
    return facts
