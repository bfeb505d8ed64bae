"""Each client in an empty home, with the printed configuration and its model at a given address."""

import json

_PROMPT = "Do the job."
_PROGRAMS = {
    "openai-agents": """
from agents import Agent, OpenAIChatCompletionsModel, Runner, set_tracing_disabled
from openai import AsyncOpenAI
set_tracing_disabled(True)
async def main():
    async with bnw:
        model = OpenAIChatCompletionsModel("stub", AsyncOpenAI())
        await Runner.run(Agent("agent", model=model, mcp_servers=[bnw]), "Do the job.")
""",
    "langchain": """
from langchain.agents import create_agent
async def main():
    await create_agent("openai:stub", await bnw.get_tools()).ainvoke({"messages": "Do the job."})
""",
    "pydantic-ai": """
from pydantic_ai import Agent
async def main():
    await Agent("openai-chat:stub", toolsets=[bnw]).run("Do the job.")
""",
}
_CODEX = """model = "stub"
model_provider = "stub"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.stub = {{ name = "stub", base_url = "{}/v1", wire_api = "responses" }}
"""
NAMES = ("claude-code", "codex", "gemini", *_PROGRAMS)


def launch(client, printed, programs, home, model_url):
    """The command and its environment."""
    modules = programs / "node_modules"
    env = {"HOME": str(home), "PATH": f"{modules}/.bin:/usr/bin:/bin", "DO_NOT_TRACK": "1"}
    if client == "claude-code":
        _write(home / ".mcp.json", printed)
        env |= {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": "stub"}
        env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        env |= {"ENABLE_TOOL_SEARCH": "false"}  # The stub calls only the tools that it is shown.
        program = next(modules.glob("@anthropic-ai/claude-code-*/claude"))
        return [program, "-p", _PROMPT, "--mcp-config", ".mcp.json", "--allowedTools", "mcp__bnw"], env
    if client == "codex":
        _write(home / ".codex/config.toml", _CODEX.format(model_url) + printed)
        allowed = 'mcp_servers.bnw.default_tools_approval_mode="approve"'  # Nobody is there to be asked.
        return [modules / ".bin/codex", "exec", "--skip-git-repo-check", "-c", allowed, _PROMPT], env
    if client == "gemini":
        quiet = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        _write(home / ".gemini/settings.json", json.dumps(json.loads(printed) | quiet))
        env |= {"GOOGLE_GEMINI_BASE_URL": model_url, "GEMINI_API_KEY": "stub"}
        return [modules / ".bin/gemini", "--yolo", "-m", "gemini-2.5-flash", "-p", _PROMPT], env
    _write(home / "job.py", f"{printed}{_PROGRAMS[client]}import asyncio\nasyncio.run(main())\n")
    env |= {"OPENAI_BASE_URL": f"{model_url}/v1", "OPENAI_API_KEY": "stub"}
    return [programs / client / "bin/python", "job.py"], env


def _write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
