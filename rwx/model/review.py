"""Turn the local model's chances into verdicts."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache

from rwx.facts import Facts
from rwx.model import Chances, LocalModel
from rwx.rules import Ruling
from rwx.verdict import LETTERS, READ_METHODS, WRITE_METHODS, Letter, Verdict

# How sure the model must be that a letter is not too loose: to go below the rules' letter, and otherwise.
TO_LOWER = 0.80
TO_KEEP = 0.75
# Less is enough to call a POST, PUT or PATCH a read, since that asks until a person confirms it.
TO_READ = 0.75
# How sure it must be that a GET reads, for that to go unquestioned.
TO_SETTLE = 0.90

log = logging.getLogger(__name__)


@dataclass
class Outcomes:
    raised: int = 0
    lowered: int = 0
    kept: int = 0
    undecided: int = 0


@dataclass
class ModelReport:
    name: str | None = None
    why_off: str = ""
    confidence: int | None = None
    outcomes: Outcomes = field(default_factory=Outcomes)


def review_with_model(
    facts: Mapping[str, Facts], rulings: Mapping[str, Ruling], confidence: int | None
) -> tuple[dict[str, Verdict], ModelReport]:
    """With a `confidence` the model judges alone; without, it corrects the rules."""
    verdicts = {key: ruling.verdict for key, ruling in rulings.items()}
    keys = [key for key in facts if _is_for_model(facts[key].method, alone=confidence is not None)]
    if not keys:
        return verdicts, ModelReport(why_off="nothing to check")
    try:
        model = _shipped_model()
        all_chances = model.chances([(facts[key], rulings[key]) for key in keys])
    except Exception as error:  # ONNX Runtime's errors share no narrower class.
        log.warning("The local model cannot run, so the rules label alone: %s", error)
        return verdicts, ModelReport(why_off=f"the model cannot run: {error}")

    report = ModelReport(model.name, confidence=confidence)
    for key, chances in zip(keys, all_chances, strict=True):
        verdicts[key] = _verdict(facts[key].method, rulings[key], chances, confidence, report.outcomes)
    return verdicts, report


@cache
def _shipped_model() -> LocalModel:
    return LocalModel()


def _is_for_model(method: str, *, alone: bool) -> bool:
    return method in READ_METHODS or method in WRITE_METHODS or (alone and method == "DELETE")


def _verdict(
    method: str, ruling: Ruling, chances: Chances, confidence: int | None, outcomes: Outcomes
) -> Verdict:
    ruled = ruling.verdict
    likeliest = max(reversed(LETTERS), key=chances.of)
    if confidence is None:
        letter = _loosest_safe(method, chances, ruled.letter)
        decided = letter != "x" or likeliest == "x"
    else:
        letter, decided = likeliest, chances.of(likeliest) >= confidence / 100

    if ruling.is_firm and letter < ruled.letter == "w":
        letter = "w"
    if not decided or (ruling.is_firm and letter < ruled.letter):
        outcomes.undecided += 1
        why = "may not lower such a letter" if decided else "is not sure enough of a looser letter than x"
        return ruled.undecided("rwxlite", f"{ruled.reason} The model ({chances}) {why}.")
    if letter == ruled.letter:
        outcomes.kept += 1
        opinion = "keeps"
    elif letter > ruled.letter:
        outcomes.raised += 1
        opinion = f"raises {ruled.letter} to"
    else:
        outcomes.lowered += 1
        opinion = f"lowers {ruled.letter} to"
    verdict = ruled.moved(letter, "rwxlite", f"{ruled.reason} The model ({chances}) {opinion} {letter}.")
    if letter == "r" != ruled.letter and ruling.read_caution:
        return verdict.doubted(ruling.read_caution)
    if verdict.marker == "settled" and letter == "r" and chances.r < TO_SETTLE:
        return verdict.doubted("That is not sure enough for a read to run unasked.")
    return verdict


def _loosest_safe(method: str, chances: Chances, ruled: Letter) -> Letter:
    if chances.r >= (TO_READ if method in WRITE_METHODS else TO_KEEP if ruled == "r" else TO_LOWER):
        return "r"
    if chances.r + chances.w >= (TO_LOWER if ruled == "x" else TO_KEEP):
        return "w"
    return "x"
