"""The MCP clients that agents run in: what each can take, and how each is configured."""

import json
import shutil
import sysconfig
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings

from autopilot.models import Identity

TOKEN_VARIABLE = "BNW_AGENT_TOKEN"
OTHER_CLIENT = "other"
_SPARE_SECONDS = 15  # Between the end of the node's wait and the client's own timeout.


@dataclass(frozen=True)
class Limits:
    max_answer: int | None = None  # Bytes of an answer's JSON.
    wait: float | None = None
    max_name: int | None = None  # 64, less what the client puts before a tool's name.


@dataclass(frozen=True)
class Client:
    where: str
    limits: Limits


CLIENTS = {
    "claude-code": Client("In the project's .mcp.json", Limits(40_000, 45, 54)),
    "claude-desktop": Client("In claude_desktop_config.json", Limits(40_000, 45, 60)),
    "codex": Client("In ~/.codex/config.toml, just above its first table", Limits(10_000, 45, 54)),
    "cursor": Client("In ~/.cursor/mcp.json", Limits(20_000, 25, 55)),
    "vscode": Client("In .vscode/mcp.json", Limits(20_000, 25, 56)),
    "gemini": Client("In ~/.gemini/settings.json", Limits(30_000, 45, 55)),
    "openai-agents": Client("For Agent(mcp_servers=[bnw]), inside `async with bnw`", Limits(20_000, 25)),
    "langchain": Client("For create_agent(model, await bnw.get_tools())", Limits(20_000, 25)),
    "pydantic-ai": Client("For Agent(model, toolsets=[bnw])", Limits(20_000, 25)),
    OTHER_CLIENT: Client("For an MCP client", Limits(20_000, 25, 54)),
}


def limits_of(agent: Identity) -> Limits:
    """Its own, or else its client's."""
    usual = CLIENTS[agent.client].limits if agent.client else Limits()
    return replace(usual, **{name: own for name in vars(usual) if (own := getattr(agent, name)) is not None})


def longest_wait(agent: Identity) -> float:
    wait = limits_of(agent).wait
    return settings.BNW_MCP_WAIT_SECONDS if wait is None else wait


def http_config(url: str, token: str) -> dict[str, Any]:
    return {"mcpServers": {"bnw": {"type": "http", "url": url, "headers": _headers(token)}}}


def stdio_config(url: str, token: str) -> dict[str, Any]:
    # By its full path, since a desktop client does not have this shell's PATH.
    command = shutil.which("bnw", path=sysconfig.get_path("scripts")) or "bnw"
    bridge = {"command": command, "args": ["agent", "stdio", "--url", url], "env": {TOKEN_VARIABLE: token}}
    return {"mcpServers": {"bnw": bridge}}


def client_config(agent: Identity, url: str, token: str) -> dict[str, str] | None:
    if not agent.client:
        return None
    timeout = round(longest_wait(agent)) + _SPARE_SECONDS
    return {"where": CLIENTS[agent.client].where, "text": _config_text(agent.client, url, token, timeout)}


def _config_text(client: str, url: str, token: str, timeout: int) -> str:
    address, headers = json.dumps(url), json.dumps(_headers(token))  # TOML and Python read these too.
    config = http_config(url, token)
    match client:
        case "codex":  # Without the grace, its first turn lacks the tools of a node that has just started.
            return (
                f"mcp_optional_startup_grace_ms = 10000\n\n[mcp_servers.bnw]\nurl = {address}\n"
                f'http_headers = {{ Authorization = "Bearer {token}" }}\ntool_timeout_sec = {timeout}'
            )
        case "openai-agents":
            return (
                "from agents.mcp import MCPServerStreamableHttp\n\nbnw = MCPServerStreamableHttp(\n"
                f'    {{"url": {address}, "headers": {headers}, "timeout": {timeout}}},\n'
                f'    name="bnw",\n    client_session_timeout_seconds={timeout},\n)'
            )
        case "langchain":
            return (
                "from langchain_mcp_adapters.client import MultiServerMCPClient\n\n"
                'bnw = MultiServerMCPClient({"bnw": {\n    "transport": "streamable_http",\n'
                f'    "url": {address},\n    "headers": {headers},\n}}}})'
            )
        case "pydantic-ai":
            return f"from pydantic_ai.mcp import MCPToolset\n\nbnw = MCPToolset({address}, headers={headers})"
        case "claude-desktop":
            config = stdio_config(url, token)
        case "vscode":
            config = {"servers": config["mcpServers"]}
        case "cursor":
            del config["mcpServers"]["bnw"]["type"]
    return json.dumps(config, indent=2)


def _headers(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
