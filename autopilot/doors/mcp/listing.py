"""What `tools/list` shows: native tools while they fit a model's context, and else the way to search."""

from collections.abc import Sequence
from typing import Any

from autopilot.doors.mcp import meta_tools
from autopilot.doors.mcp.contacts import Offered
from autopilot.doors.mcp.toolbox import Toolbox
from autopilot.doors.mcp.tools import MAX_NATIVE_BYTES, MAX_NATIVE_TOOLS, AgentTool
from autopilot.models.identities import ToolList
from autopilot.schemas import compact_json

Definition = dict[str, Any]


def tool_list(toolbox: Toolbox, offered: Offered) -> list[Definition]:
    native = _own_native_tools(toolbox)
    if native is None:
        return _own_tools(toolbox, with_search=True)
    # Other nodes' tools get only the room that is left, so they can never push this node's off the list.
    if len(native) + len(offered.tools) <= MAX_NATIVE_TOOLS:
        short = [each for each in offered.tools if toolbox.listed_name(each.name) == each.name]
        both = native + _definitions(toolbox, short)
        native = both if _fits(both) else native
    some_are_left = len(native) < len(toolbox.tools) + len(offered.tools) or not offered.complete
    return [*native, *_own_tools(toolbox, with_search=some_are_left)]


def _own_tools(toolbox: Toolbox, *, with_search: bool) -> list[Definition]:
    names = meta_tools.NAMES if with_search else (meta_tools.GET_RESULT, meta_tools.CANCEL)
    return [
        meta_tools.DEFINITIONS[name] for name in names if name != meta_tools.CANCEL or toolbox.agent.client
    ]


def _own_native_tools(toolbox: Toolbox) -> list[Definition] | None:
    setting = toolbox.agent.tool_list
    if setting == ToolList.NATIVE:
        return _definitions(toolbox, toolbox.tools)
    if setting == ToolList.SEARCH or len(toolbox.revisions) > MAX_NATIVE_TOOLS:
        return None
    native = _definitions(toolbox, toolbox.tools)
    return native if _fits(native) else None


def _definitions(toolbox: Toolbox, tools: Sequence[AgentTool]) -> list[Definition]:
    return [
        tool.definition | {"name": toolbox.listed_name(tool.name)}
        for tool in tools
        if tool.definition and tool.name not in meta_tools.NAMES
    ]


def _fits(definitions: list[Definition]) -> bool:
    return len(compact_json(definitions)) <= MAX_NATIVE_BYTES
