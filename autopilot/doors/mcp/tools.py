"""A tool as an agent meets it, whether this node or another answers it."""

import json
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any, Self

from autopilot.access.capabilities import Label
from autopilot.doors.mcp.inputs import Inputs
from autopilot.doors.mcp.portable import portable_schema
from autopilot.models import Capability, Identity
from autopilot.schemas import AGENT_SCHEMA_BYTES
from autopilot.search import Entry
from autopilot.text import shorten

# The budget of one agent's list of native tools.
MAX_NATIVE_TOOLS = 64
MAX_NATIVE_BYTES = 64 << 10

_VERDICT_KEY = "io.github.hamr0.rwxmap/"
_MAX_NATIVE_DESCRIPTION = 1024


@dataclass(frozen=True)
class Remote:
    """Where another node's tool is, and the letter that this node cannot check."""

    node: Identity
    tool: str
    claimed_letter: str


@dataclass(frozen=True, eq=False)
class AgentTool:
    name: str
    summary: str
    description: str
    label: Label
    schema_text: str
    kind: str
    home: Capability | Remote

    @classmethod
    def of(cls, capability: Capability) -> Self:
        revision = capability.revision
        label = replace(Label.of(revision), reason="")  # The reason is for the owner.
        texts = (capability.tool, revision.summary, revision.description)
        return cls(*texts, label, revision.input_schema, revision.kind, capability)

    @property
    def only_reads(self) -> bool:
        return self.label.letter == "r" and (self.label.confirmed or self.label.marker == "settled")

    @cached_property
    def inputs(self) -> Inputs:
        return _inputs(self.schema_text, self.kind)

    @cached_property
    def definition(self) -> dict[str, Any] | None:
        """Its entry in `tools/list`. None if its schema is too large, or a model provider would refuse it."""
        if len(self.schema_text) > AGENT_SCHEMA_BYTES:
            return None
        schema = (_portable if isinstance(self.home, Remote) else _kept_portable)(self.schema_text, self.kind)
        if schema is None:
            return None
        repeats = self.description.startswith(self.summary)
        text = self.description if repeats else f"{self.summary}\n\n{self.description}".strip()
        return {
            "name": self.name,
            "description": shorten(text, _MAX_NATIVE_DESCRIPTION) or self.name,
            "inputSchema": schema,
            "annotations": self._hints(),
            "_meta": {_VERDICT_KEY + key: value for key, value in self._verdict().items()},
        }

    @cached_property
    def foreign_entry(self) -> Entry:
        """How search knows another node's tool."""
        assert isinstance(self.home, Remote)
        own_words = self.summary.partition("] ")[2]
        entry = Entry.of(self.name, own_words, self.description, self.home.claimed_letter)
        return replace(entry, summary=self.summary, letter=self.label.letter, foreign=True)

    def says_the_same_as(self, other: Self) -> bool:
        return all(getattr(self, each.name) == getattr(other, each.name) for each in fields(self))

    def as_json(self) -> dict[str, Any]:
        described = {
            "name": self.name,
            "summary": self.summary,
            "description": self.description,
            "letter": self.label.letter,
            "read_only": self.only_reads,
            "destructive": self.label.destructive,
            "input_schema": self.inputs.published,
        }
        if isinstance(self.home, Remote):
            described |= {"node": str(self.home.node), "claimed_letter": self.home.claimed_letter}
        return described

    def _hints(self) -> dict[str, bool]:
        if self.only_reads:
            return {"readOnlyHint": True}
        return {"readOnlyHint": False, "destructiveHint": self.label.letter == "x"}

    def _verdict(self) -> dict[str, object]:
        label = self.label
        return {
            "class": label.letter,
            "destructive": label.destructive,
            "evidence": label.evidence,
            "review": label.marker,
        }


def _inputs(schema_text: str, kind: str) -> Inputs:
    return Inputs(json.loads(schema_text), has_json_body=kind == "tool.rest")


def _portable(schema_text: str, kind: str) -> dict[str, Any] | None:
    inputs = _inputs(schema_text, kind)
    return portable_schema(inputs.published, inputs.aliases)


# Our own schemas outlast the many changes of terms, at each of which an agent's tools are read afresh.
_kept_portable = lru_cache(maxsize=2048)(_portable)
