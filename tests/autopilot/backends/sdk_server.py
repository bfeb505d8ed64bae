"""An MCP server built on the SDK: `sdk_server.py FOLDER [PORT]`. It notes each call in FOLDER/calls."""

import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Annotated

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

FOLDER = Path(sys.argv[1])
TOKEN = "mcp-key-7d3e91ab"


def note(name, line):
    with (FOLDER / name).open("a") as file:
        print(line, file=file)


def build():
    server = MCPServer("workshop", log_level="CRITICAL")

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def greet(
        name: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Name"})],
        context: Context,
        title: str | None = "Dr",
    ) -> dict[str, str | None]:
        """Greet someone. It costs nothing."""
        note("calls", "greet")
        await context.report_progress(1, 2)
        return {"greeting": f"Hello, {name}", "title": title, "protocol": context.protocol_version}

    @server.tool()
    def environment() -> dict[str, str]:
        return dict(os.environ)

    @server.tool()
    def refuse() -> str:
        raise ToolError(f"{TOKEN} has no credit")

    @server.tool()
    async def hang() -> str:
        if len(sys.argv) == 2:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            children = [subprocess.Popen(["sleep", "60"], start_new_session=apart) for apart in (False, True)]
            for process_id in (os.getpid(), *(child.pid for child in children)):
                note("processes", process_id)
        note("calls", "hang")
        await anyio.sleep(60)
        return "late"

    @server.tool()
    def die() -> str:
        note("calls", "die")
        print("dying with", TOKEN, file=sys.stderr, flush=True)
        os._exit(3)

    @server.tool(structured_output=False)
    def flood() -> str:
        note("processes", os.getpid())
        note("calls", "flood")
        return "x" * (9 << 20)

    return server


async def serve_http(port):
    import uvicorn
    from starlette.responses import PlainTextResponse

    ways = {"/events": {}, "/json": {"json_response": True, "stateless_http": True}, "/modern": {}}
    apps = {path: build().streamable_http_app(streamable_http_path=path, **how) for path, how in ways.items()}

    async def door(scope, receive, send):
        headers, app = dict(scope["headers"]), apps[scope["path"]]
        note("requests", scope["method"])
        if headers.get(b"authorization") != f"Bearer {TOKEN}".encode():
            app = PlainTextResponse("who are you?", 401)
        elif scope["path"] == "/modern" and headers.get(b"mcp-protocol-version") != b"2026-07-28":
            app = PlainTextResponse("no handshakes here", 400)
        await app(scope, receive, send)

    async with AsyncExitStack() as stack:
        for app in apps.values():
            await stack.enter_async_context(app.router.lifespan_context(app))
        await uvicorn.Server(uvicorn.Config(door, port=port, lifespan="off", log_level="critical")).serve()


if len(sys.argv) == 2:
    build().run()
else:
    anyio.run(serve_http, int(sys.argv[2]))
