"""`tools/list` and `tools/call`, in plain JSON."""

from typing import Any

from autopilot.doors.mcp import calling, meta_tools
from autopilot.doors.mcp.answers import Result, refusal, structured
from autopilot.doors.mcp.calling import AnswerOptions
from autopilot.doors.mcp.contacts import offered_by
from autopilot.doors.mcp.describing import described
from autopilot.doors.mcp.exchange import Exchange
from autopilot.doors.mcp.files import read_resource
from autopilot.doors.mcp.finding import find_tool, search
from autopilot.doors.mcp.fitting import first_part
from autopilot.doors.mcp.listing import tool_list
from autopilot.errors import BnwError
from autopilot.runtime.threads import in_thread
from autopilot.schemas import check_json


async def list_tools(exchange: Exchange) -> Result:
    toolbox = await in_thread(exchange.open_toolbox)
    return {"tools": await in_thread(tool_list, toolbox, await offered_by(toolbox.nodes))}


async def call_tool(exchange: Exchange, name: str, arguments: dict[str, Any]) -> Result:
    """The door's own tools work whether or not they are listed, and so does each of the agent's."""
    try:
        check_json(name, what="The tool's name")
        if name not in meta_tools.NAMES:
            return await calling.call(exchange, name, arguments, AnswerOptions.of({}))
        # A tool's input is checked as its call is made, where the wrapping does not count as a level.
        inner = {"arguments": given} if isinstance(given := arguments.get("arguments"), dict) else {}
        outer: dict[str, Any] = arguments | {key: {} for key in inner}
        check_json(outer, what="The input")
        return await _call_meta_tool(exchange, name, meta_tools.checked_arguments(name, outer) | inner)
    except BnwError as error:
        # MCP makes this an error of the protocol. An agent without a client has always had it as a result.
        is_unknown = error.code == "unknown_tool" and name not in meta_tools.NAMES
        if is_unknown and (await in_thread(exchange.open_toolbox)).agent.client:
            raise
        return refusal(error)


async def read_file(exchange: Exchange, uri: str) -> Result:
    return {"contents": [await in_thread(lambda: read_resource(exchange.open_toolbox().agent, uri))]}


async def _call_meta_tool(exchange: Exchange, name: str, asked: dict[str, Any]) -> Result:
    if name == meta_tools.GET_RESULT:
        return await calling.get_result(exchange, asked["id"], AnswerOptions.of(asked))
    if name == meta_tools.CANCEL:
        return await calling.cancel_call(exchange, asked["id"])
    if name in (meta_tools.CALL, meta_tools.READ):
        reads = name == meta_tools.READ
        tool_input = asked.get("arguments", {})
        return await calling.call(
            exchange, asked["name"], tool_input, AnswerOptions.of(asked), only_if_it_reads=reads
        )
    toolbox = await in_thread(exchange.open_toolbox)
    room = toolbox.limits.max_answer
    if name == meta_tools.DESCRIBE:
        tool = await find_tool(exchange, asked["name"])
        return structured(await in_thread(described, tool, asked.get("path", ""), room))
    offered = await offered_by(toolbox.nodes)
    limit = int(asked.get("limit", meta_tools.DEFAULT_MATCHES))
    found = await in_thread(search, toolbox, offered.tools, asked["query"], limit)
    return structured(first_part(found, room)[0] if room else found)
