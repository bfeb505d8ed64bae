"""Letters for the owner to review, the doubtful ones first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from autopilot.access.capabilities import Label
from autopilot.errors import NotFound
from autopilot.models import Capability
from autopilot.options import Option, Settings, merged
from rest_tools.apis import choose_rest_tools, overview
from rest_tools.documents.listing import Row, current_listing, is_tighter, listing_of
from rest_tools.documents.store import find_document, listed_documents, looks_like_hash
from rest_tools.tools import ToolConfig, config_of, missing_consent, rest_capabilities
from rwx.verdict import LETTERS

# A loose letter may let something run unasked, whereas a tight one only costs an approval.
_DOUBT = {"loose": 0, "tight": 1, "settled": 2}

FILTER_OPTIONS = (
    Option("with_letter", "text", "Only those with this letter", metavar="r|w|x", choices=LETTERS),
    Option("doubtful", "flag", "Only those that may be too loose, and are not confirmed"),
    Option("tighter", "flag", "Only those that are judged tighter since an upgrade"),
    Option("tag", "text", "Only those with this tag", metavar="TAG"),
    Option("search", "text", "Only those with these words", "In the method, path, name or summary.", "WORDS"),
)


@dataclass(frozen=True)
class Labelled:
    operation: str
    operation_id: str | None
    tool: str | None
    service: int | None
    title: str
    label: Label
    listed: Row = field(compare=False)
    stopped: str = ""  # Why this letter keeps its tool from running.
    tighter: Label | None = None  # What an upgrade made of it, until the owner takes that or keeps theirs.

    @property
    def is_doubtful(self) -> bool:
        return self.label.marker == "loose" and not self.label.confirmed

    @property
    def caution(self) -> str:
        """Why it is not confirmed along with others."""
        if self.tighter:
            return f"It is now judged {self.tighter.letter}: {self.tighter.reason}"
        return "" if self.label.confirmed else self.listed.caution

    def needs_naming(self, where: Settings) -> bool:
        """A caution keeps it out of a set, unless the set is of those that are judged tighter."""
        return bool(self.caution) and "tighter" not in where

    def fits(self, where: Settings) -> bool:
        text = f"{self.operation} {self.operation_id or ''} {self.tool or ''} {self.listed.summary}".lower()
        return (
            where.get("with_letter", self.label.letter) == self.label.letter
            and (self.is_doubtful or "doubtful" not in where)
            and (self.tighter is not None or "tighter" not in where)
            and ("tag" not in where or where["tag"] in self.listed.tags)
            and all(word in text for word in where.get("search", "").lower().split())
        )

    def as_json(self) -> dict[str, Any]:
        names = {"operation": self.operation, "operation_id": self.operation_id, "tool": self.tool}
        notes = {"stopped": self.stopped or None, "caution": self.caution or None}
        return names | vars(self.label) | notes | {"tighter": self.tighter and self.tighter.letter}


def filter_in(given: Settings) -> dict[str, Any]:
    where = merged({}, {each.name: given.get(each.name) for each in FILTER_OPTIONS}, FILTER_OPTIONS)
    return {name: value for name, value in where.items() if str(value).strip()}  # A blank would fit all.


def labels_for(target: str, where: Settings | None = None) -> list[Labelled]:
    """Of an API, a tool or a document's hash. The doubtful ones come first."""
    try:
        rows = _of_tools(choose_rest_tools(target).tools)
    except NotFound:
        if not looks_like_hash(target):
            raise
        stored = find_document(target)
        rows = [
            Labelled(row.operation, row.operation_id, None, None, stored.title, row.label, row)
            for row in listing_of(stored).rows
        ]
    rows = [row for row in rows if row.fits(where or {})]
    return sorted(rows, key=lambda row: (not row.tighter, row.label.confirmed, _DOUBT[row.label.marker]))


def judged_tighter(capabilities: Sequence[Capability]) -> dict[str, int]:
    """By API, how many of its tools an upgrade has judged tighter than they are shared."""
    names = {each.service_id: str(each.service) for each in capabilities}
    return dict(Counter(names[row.service] for row in _of_tools(capabilities) if row.tighter))


def overview_with_upgrades() -> dict[str, Any]:
    found, counts = overview(), judged_tighter(list(rest_capabilities()))
    return found | {"apis": [api | {"judged_tighter": counts.get(api["name"], 0)} for api in found["apis"]]}


def _of_tools(capabilities: Sequence[Capability]) -> list[Labelled]:
    configs = [config_of(capability.revision) for capability in capabilities]
    documents = listed_documents().in_bulk({each.document for each in configs})
    listings = {hash: current_listing(stored) for hash, stored in documents.items()}
    rows = {(hash, row.operation): row for hash, listing in listings.items() for row in listing.rows}
    unreviewed = {each for listing in listings.values() for each in listing.unreviewed}

    def labelled(tool: Capability, config: ToolConfig) -> Labelled:
        row, label = rows[config.document, config.operation], Label.of(tool.revision)
        return Labelled(
            config.operation,
            row.operation_id,
            tool.tool,
            tool.service_id,
            documents[config.document].title,
            label,
            replace(row, fingerprint=config.fingerprint),
            missing_consent(config, label.letter),
            row.label if tool.id in unreviewed and is_tighter(row.label, label) else None,
        )

    return list(map(labelled, capabilities, configs))
