"""The jev engine: a paid service checks the operations that the method alone decided."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from rwx.facts import Facts
from rwx.jev.questions import CHANGES, EDIT_IS_X, POST_IS_X, Question
from rwx.jev.service import Jev, JevFailed, Reply
from rwx.verdict import READ_METHODS, WRITE_METHODS, Letter, Verdict

__all__ = ["Jev", "JevAnswer", "JevReport", "review_with_jev"]

_PARALLEL_REQUESTS = 4
_LOWER_POST_AT = 0.10
_RAISE_EDIT_AT = 0.80
_CHANGES_AT = 0.50


class JevAnswer(NamedTuple):
    """The answers that moved a letter."""

    first: float
    model: str
    second: float | None
    """The probability of any change, where that took a POST down to r."""


@dataclass
class JevReport:
    model: str | None = None
    answered: int = 0
    failed: int = 0
    changed: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    moves: dict[str, JevAnswer] = field(default_factory=dict)


class _Interview:
    """The questions about one operation."""

    def __init__(self, jev: Jev, facts: Facts, ruled: Verdict) -> None:
        self._jev = jev
        self._facts = facts
        self.replies: list[Reply] = []
        self.failed = False
        try:
            letter, opinion = self._letter()
            self.verdict = ruled.moved(letter, "jev", f"Jev puts the chance that {opinion}.")
        except JevFailed as failure:
            self.failed = True
            self.verdict = ruled.undecided("jev", f"Jev was asked, but {failure}, so this counts as x.")

    def _letter(self) -> tuple[Letter, str]:
        if self._facts.method in READ_METHODS:
            changes = self._ask(CHANGES)
            return "w" if changes >= _CHANGES_AT else "r", f"this changes something at {changes:.0%}"
        is_post = self._facts.method == "POST"
        is_x = self._ask(POST_IS_X if is_post else EDIT_IS_X)
        opinion = f"this cannot be undone at {is_x:.0%}"
        if not is_post:
            return "x" if is_x >= _RAISE_EDIT_AT else "w", opinion
        if is_x > _LOWER_POST_AT:
            return "x", opinion
        changes = self._ask(CHANGES)
        reads = changes <= _CHANGES_AT and self.replies[0].model == self.replies[1].model
        return "r" if reads else "w", f"{opinion}, and that it changes anything at {changes:.0%}"

    def _ask(self, question: Question) -> float:
        self.replies.append(self._jev.ask(self._facts, question))
        return self.replies[-1].probability


def review_with_jev(
    jev: Jev, facts: Mapping[str, Facts], ruled: Mapping[str, Verdict]
) -> tuple[dict[str, Verdict], JevReport]:
    asked = READ_METHODS | WRITE_METHODS
    keys = [key for key in facts if ruled[key].evidence == "floor" and facts[key].method in asked]
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
        interviews = list(pool.map(lambda key: _Interview(jev, facts[key], ruled[key]), keys))

    verdicts, report = dict(ruled), JevReport()
    for key, interview in zip(keys, interviews, strict=True):
        verdicts[key] = interview.verdict
        report.failed += interview.failed
        for reply in interview.replies:
            report.model = report.model or reply.model
            report.answered += 1
            report.input_tokens += reply.input_tokens
            report.output_tokens += reply.output_tokens
        if interview.verdict.letter != ruled[key].letter:
            report.changed += 1
            if not interview.failed:
                first, last = interview.replies[0], interview.replies[-1]
                second = last.probability if interview.verdict.letter == "r" else None
                report.moves[key] = JevAnswer(first.probability, first.model, second)
    return verdicts, report
