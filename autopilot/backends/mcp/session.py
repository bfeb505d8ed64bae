"""A conversation with one server. The SDK speaks the protocol, over a channel of ours.

Importing the SDK takes a second, so this module is imported only once a server is needed.
"""

import asyncio
import itertools
from collections.abc import Coroutine, Mapping
from contextlib import closing
from importlib.metadata import version
from typing import Any, TypeVar, cast

from mcp import ClientSession, MCPError, types
from mcp.shared.dispatcher import CallOptions, Dispatcher
from pydantic import ValidationError

from autopilot.backends.mcp.catalog import Definition
from autopilot.backends.mcp.channel import Channel, Message
from autopilot.backends.mcp.http import HttpChannel, NoResponse
from autopilot.backends.mcp.server import McpServer, Program
from autopilot.backends.mcp.stdio import StdioChannel
from autopilot.errors import BadAnswer
from autopilot.net.dialling import Deadline
from autopilot.schemas import field_name
from autopilot.services.credentials import Credentials
from autopilot.services.sending import quoted

MAX_TOOLS = 5000
_MAX_PAGES = 200
_CLIENT = types.Implementation(name="bnw", version=version("bnw"))

Result = TypeVar("Result")


class ServerError(BadAnswer):
    """A JSON-RPC error: the server is in order, and said no."""

    code = "tool_error"


class _Requests:
    """The SDK's dispatcher, one request at a time. It has no loop, so the session is never entered."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._ids = itertools.count(1)
        self.deadline = Deadline(0)
        self.last_result: Message = {}

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> Message:
        match self._exchange({"id": next(self._ids), "method": method}, params, opts):
            case {"error": {"code": int(code), "message": str(message)} as error}:
                raise MCPError(code, message, error.get("data"))
            case {"result": dict(result)}:
                self.last_result = result
                return result
        raise BadAnswer("The server's answer is not JSON-RPC.")

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> None:
        self._exchange({"method": method}, params, opts)

    def _exchange(
        self, head: Message, params: Mapping[str, Any] | None, opts: CallOptions | None
    ) -> Message | None:
        message = {"jsonrpc": "2.0", **head, **({} if params is None else {"params": params})}
        return self._channel.exchange(message, (opts or {}).get("headers", {}), self.deadline)


class Session:
    """For one thread at a time. Its methods raise NotSent, EffectsUnknown or BadAnswer."""

    def __init__(self, server: McpServer, credentials: Credentials) -> None:
        self.channel: Channel = (
            HttpChannel(server.endpoint, credentials)
            if server.endpoint
            else StdioChannel(server.program or Program(), credentials)
        )
        self._secrets = credentials.secrets
        self._requests = _Requests(self.channel)
        self._client = ClientSession(
            dispatcher=cast(Dispatcher[Any], self._requests),
            client_info=_CLIENT,
            validate_tool_results=False,  # That would run the server's patterns with no time limit.
        )

    def tools(self, deadline: Deadline) -> dict[str, Definition]:
        """By name, as the server defines them at this moment."""
        if self._client.protocol_version is None:
            self._greet(deadline)
        tools: dict[str, Definition] = {}
        params = None
        for _ in range(_MAX_PAGES):
            page = self._run(self._client.list_tools(params=params), deadline)
            for tool in page.tools:
                definition = _definition(tool)
                if tools.setdefault(tool.name, definition) != definition:
                    raise BadAnswer(f"The server lists {quoted(tool.name, self._secrets)} twice.")
            if len(tools) > MAX_TOOLS:
                break
            if not page.next_cursor:
                return tools
            params = types.PaginatedRequestParams(cursor=page.next_cursor)
        raise BadAnswer(f"The server lists more than {MAX_TOOLS:,} tools, or more than {_MAX_PAGES} pages.")

    def call(self, name: str, arguments: dict[str, Any], deadline: Deadline) -> Message:
        """One request. A server that wants it again with more input does not get it."""
        result = self._run(self._client.call_tool(name, arguments, allow_input_required=True), deadline)
        if not isinstance(result, types.CallToolResult):
            raise BadAnswer("The tool asked for further input, which a shared tool cannot be given.")
        raw = self._requests.last_result
        structured = (
            {} if result.structured_content is None else {"structuredContent": raw["structuredContent"]}
        )
        return {"content": raw["content"], **structured, "isError": result.is_error}

    def close(self) -> None:
        self.channel.close()

    def _greet(self, deadline: Deadline) -> None:
        # The handshake comes first, because older servers hang or die on a request that they do not know.
        try:
            self._run(self._client.initialize(), deadline)
        except (ServerError, NoResponse) as refusal:
            try:
                self._run(self._client.discover(), deadline)
            except (ServerError, NoResponse):
                raise refusal from None

    def _run(self, step: Coroutine[Any, Any, Result], deadline: Deadline) -> Result:
        self._requests.deadline = deadline
        try:
            # Not asyncio.run, which would swallow a Ctrl-C while the channel blocks.
            with closing(asyncio.new_event_loop()) as loop:
                return loop.run_until_complete(step)
        except MCPError as error:
            said = quoted(error.message, self._secrets)
            raise ServerError(f"The MCP server answered with error {error.code}: {said}.") from None
        except ValidationError as error:
            place = quoted(field_name(error.errors()[0]["loc"]), self._secrets)
            raise BadAnswer(f"The server's answer does not follow MCP, at {place}.") from None
        except (RuntimeError, ValueError) as error:  # Such as an unknown protocol revision, or deep nesting.
            said = quoted(str(error), self._secrets)
            raise BadAnswer(f"The server's answer cannot be read: {said}.") from None


def _definition(tool: types.Tool) -> Definition:
    hints = tool.annotations or types.ToolAnnotations()
    return Definition(
        tool.name,
        tool.title or hints.title or "",
        tool.description or "",
        tool.input_schema,
        tool.output_schema,
        hints.read_only_hint,
        hints.destructive_hint,
    )
