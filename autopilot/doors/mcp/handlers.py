"""`tools/list` and `tools/call`, in plain JSON."""

from typing import Any

from autopilot.doors.mcp import calling, meta_tools
from autopilot.doors.mcp.answers import Result, refusal, structured
from autopilot.doors.mcp.calling import AnswerOptions
from autopilot.doors.mcp.contacts import offered_by
from autopilot.doors.mcp.exchange import Exchange
from autopilot.doors.mcp.finding import find_tool, search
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
        check_json(arguments, what="The input")
        return await _call_meta_tool(exchange, name, meta_tools.checked_arguments(name, arguments))
    except BnwError as error:
        return refusal(error)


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
    if name == meta_tools.DESCRIBE:
        return structured((await find_tool(exchange, asked["name"])).as_json())
    toolbox = await in_thread(exchange.open_toolbox)
    offered = await offered_by(toolbox.nodes)
    limit = int(asked.get("limit", meta_tools.DEFAULT_MATCHES))
    return structured(await in_thread(search, toolbox, offered.tools, asked["query"], limit))
