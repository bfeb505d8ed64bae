"""Finding an agent's tool, by its name or by words."""

import json
import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from autopilot.doors.mcp.contacts import CALL_PATIENCE_SECONDS, remote_node
from autopilot.doors.mcp.exchange import Exchange
from autopilot.doors.mcp.offered import prefix_of
from autopilot.doors.mcp.toolbox import Toolbox
from autopilot.doors.mcp.tools import AgentTool
from autopilot.errors import NotFound
from autopilot.models import Revision
from autopilot.runtime.threads import in_thread
from autopilot.search import Entry, Index
from autopilot.text import shorten, suggestion

_BATCH = 200
_MAX_ENTRIES = 50_000

_entries: dict[str, Entry] = {}  # By revision, which never changes.
_indexing = threading.Lock()


async def find_tool(exchange: Exchange, name: str) -> AgentTool:
    """A tool that is not open to the agent looks just like one that does not exist."""
    toolbox = await in_thread(exchange.open_toolbox)
    if tool := await in_thread(toolbox.find, name):
        return tool
    offered: Iterable[str] = ()
    for node in toolbox.nodes:
        if name.startswith(prefix_of(node)):
            there = remote_node(node)
            await there.refresh(0 if name in there.tools else CALL_PATIENCE_SECONDS)
            if tool := there.tools.get(name):
                return tool
            if not there.answered:
                raise NotFound(f"{node}'s node has not said what it offers. Try later.", code="unknown_tool")
            offered = there.tools
    nearest = await in_thread(lambda: suggestion(name, offered or toolbox.revisions))
    raise NotFound(f"You have no tool {shorten(name, 80)}.{nearest}", code="unknown_tool")


def search(toolbox: Toolbox, offered: Sequence[AgentTool], query: str, limit: int) -> dict[str, Any]:
    with _indexing:
        index = _index(tuple(toolbox.revisions.values()), tuple(offered))
    found = index.search(query, limit)
    return {"tools": [{"name": each.name, "summary": each.summary, "letter": each.letter} for each in found]}


@lru_cache(maxsize=8)
def _index(revisions: tuple[str, ...], offered: tuple[AgentTool, ...]) -> Index:
    """Agents with the same tools share one."""
    if len(_entries) > _MAX_ENTRIES:
        _entries.clear()
    unread = [each for each in revisions if each not in _entries]
    for start in range(0, len(unread), _BATCH):
        rows = Revision.objects.filter(id__in=unread[start : start + _BATCH])
        rows = rows.select_related("capability__service")
        for revision in rows.defer("descriptor", "config", "capability__service__settings"):
            _entries[revision.id] = _entry_of(revision)
    return Index([*(_entries[each] for each in revisions), *(tool.foreign_entry for tool in offered)])


def _entry_of(revision: Revision) -> Entry:
    capability = revision.capability
    return Entry.of(
        capability.tool,
        revision.summary,
        revision.description,
        revision.letter,
        operation=capability.operation,
        service=capability.service.name if capability.service else "",
        tags=capability.tags,
        input_schema=json.loads(revision.input_schema),
    )
