"""What we say about one operation."""

from dataclasses import dataclass, replace
from typing import Literal

Letter = Literal["r", "w", "x"]
Marker = Literal["tight", "loose", "settled"]
Evidence = Literal["floor", "list", "jev", "rwxlite"]

# From loosest to tightest. The alphabet has the same order, so `<` and `max` compare letters.
LETTERS: tuple[Letter, ...] = ("r", "w", "x")
MARKERS: tuple[Marker, ...] = ("tight", "loose", "settled")
EVIDENCE: tuple[Evidence, ...] = ("floor", "list", "jev", "rwxlite")

READ_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "QUERY"})
WRITE_METHODS = frozenset({"POST", "PUT", "PATCH"})


@dataclass(frozen=True, slots=True)
class Verdict:
    letter: Letter
    """r reads, w changes something that can be put back, x cannot be undone."""

    marker: Marker
    """Whether the letter may be too loose or too tight, or nothing speaks against it."""

    evidence: Evidence
    """What set the letter: the method, a word list, Jev or the local model."""

    destructive: bool
    """True for an x that removes something."""

    reason: str
    """Why, in words that a person can check against the document."""

    caution: str = ""
    """The part of the reason that names a risk which the letter does not show, if there is one."""

    def doubted(self, caution: str) -> "Verdict":
        """This r or w, for a person to check."""
        return replace(self, marker="loose", reason=f"{self.reason} {caution}", caution=caution)

    def moved(self, letter: Letter, evidence: Evidence, reason: str) -> "Verdict":
        """This verdict after a model chose `letter`. Agreeing with the rules changes only the reason."""
        if letter == self.letter:
            return replace(self, reason=reason)
        return Verdict(letter, "tight" if letter == "x" else "loose", evidence, False, reason)

    def undecided(self, evidence: Evidence, reason: str) -> "Verdict":
        """This verdict after a model failed or was unsure: x, marked for review."""
        if self.letter == "x":
            return Verdict("x", "tight", self.evidence, self.destructive, reason)
        return Verdict("x", "tight", evidence, False, reason)
