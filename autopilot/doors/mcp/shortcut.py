"""Answering the commonest request, a plain `tools/call`, without the SDK.

For the revisions that have sessions, the SDK sets one up and takes it down for each request, which
costs a sixth of a call's time. Whatever is in the least unusual is left to it.
"""

from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from autopilot.doors.mcp import handlers
from autopilot.doors.mcp.exchange import Exchange
from autopilot.errors import NotFound
from autopilot.schemas import json_text

_INVALID_PARAMS = -32602
_REVISIONS = (None, "2025-03-26", "2025-06-18", "2025-11-25")


@dataclass(frozen=True)
class PlainCall:
    id: int | str
    name: str
    arguments: dict[str, Any]

    async def answer(self, exchange: Exchange) -> Response:
        reply: dict[str, Any] = {"jsonrpc": "2.0", "id": self.id}
        try:
            reply["result"] = await handlers.call_tool(exchange, self.name, self.arguments)
        except NotFound as error:
            reply["error"] = {"code": _INVALID_PARAMS, "message": error.message}
        body = json_text(reply, separators=(",", ":"))
        return Response(body, media_type="application/json")


def plain_call(request: Request, message: object) -> PlainCall | None:
    headers = request.headers
    if (
        request.method != "POST"
        or headers.get("mcp-protocol-version") not in _REVISIONS
        or headers.get("content-type") != "application/json"
        or "application/json" not in headers.get("accept", "")
    ):
        return None
    match message:
        case {
            "jsonrpc": "2.0",
            "id": int(request_id) | str(request_id),
            "method": "tools/call",
            "params": {"name": str(name), "arguments": dict(arguments)},
        } if not isinstance(request_id, bool):
            return PlainCall(request_id, name, arguments)
    return None
