"""The official SDK, set to serve each request by itself and to answer in JSON."""

import asyncio
import logging
from collections.abc import Awaitable
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.types import ASGIApp

from autopilot.doors.mcp import handlers
from autopilot.doors.mcp.answers import Result
from autopilot.doors.mcp.exchange import SCOPE_KEY, Exchange
from autopilot.doors.mcp.meta_tools import INSTRUCTIONS
from autopilot.errors import BnwError, NotFound, TooLarge

logger = logging.getLogger(__name__)

_serving: set[asyncio.Task[None]] = set()


async def start(max_request_bytes: int) -> ASGIApp:
    """The app serves until the event loop ends."""
    # The SDK logs malformed requests along with their content, and an input may be secret.
    logging.getLogger("mcp.server").setLevel(logging.CRITICAL)
    server: Server[Any] = Server(
        "bnw",
        version=version("bnw"),
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_resources=_list_resources,
        on_read_resource=_read_resource,
        get_tool_input_schema=lambda name: None,  # Else each call would run the list handler too.
    )
    server.middleware.clear()  # Tracing, which nothing here collects.
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=max_request_bytes
    )
    started = asyncio.Event()

    async def serve() -> None:
        async with manager.run():
            started.set()
            await asyncio.Future()

    _serving.add(asyncio.create_task(serve()))
    await started.wait()
    return manager.handle_request


async def _list_tools(
    context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    return types.ListToolsResult.model_validate(await _guarded(handlers.list_tools(_exchange_of(context))))


async def _call_tool(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    answer = handlers.call_tool(_exchange_of(context), params.name, params.arguments or {})
    return types.CallToolResult.model_validate(await _guarded(answer))


async def _list_resources(
    context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
) -> types.ListResourcesResult:
    return types.ListResourcesResult(resources=[])  # Files are reached by the links in answers.


async def _read_resource(
    context: ServerRequestContext[Any], params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    answer = handlers.read_file(_exchange_of(context), str(params.uri))
    return types.ReadResourceResult.model_validate(await _guarded(answer))


def _exchange_of(context: ServerRequestContext[Any]) -> Exchange:
    assert context.request is not None, "the door serves HTTP alone"
    exchange: Exchange = context.request.scope[SCOPE_KEY]
    return exchange


async def _guarded(answer: Awaitable[Result]) -> Result:
    try:
        return await answer
    except (NotFound, TooLarge) as error:
        raise MCPError(types.INVALID_PARAMS, error.message) from None
    except BnwError as error:
        raise MCPError(types.INTERNAL_ERROR, error.message) from None
    except Exception:
        logger.exception("an MCP request failed")
        raise MCPError(types.INTERNAL_ERROR, "The node failed. Its log says where.") from None
