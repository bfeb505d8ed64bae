"""Another node's offers as tools. All that it says of them is untrusted: texts, sizes and letters."""

import hashlib
import json
import re
from collections.abc import Iterable

from autopilot.access.capabilities import MAX_SUMMARY_LENGTH, Label
from autopilot.doors.mcp.tools import AgentTool, Remote
from autopilot.models import Identity
from autopilot.peers.offers import Offer
from autopilot.search import headline
from autopilot.text import shorten, visible

MAX_TOOLS = 2000
MAX_SCHEMA_BYTES = 64 << 10
MAX_BYTES_IN_ALL = 16 << 20
_MAX_DESCRIPTION_LENGTH = 1000
_MAX_NAME_LENGTH = 64
_PLAIN_NAME = re.compile(r"[A-Za-z0-9]{1,20}")


def prefix_of(node: Identity) -> str:
    """No tool of this node opens with an underscore, and no node's prefix opens another's."""
    if _PLAIN_NAME.fullmatch(node.name):
        return f"_{node.name}_"
    return f"_{re.sub('[^A-Za-z0-9]', '', node.name)[:11]}-{node.id[:8]}_"


def tools_from(node: Identity, offers: Iterable[Offer]) -> dict[str, AgentTool]:
    tools: dict[str, AgentTool] = {}
    room = MAX_BYTES_IN_ALL
    for offer in offers:
        schema_text = json.dumps(_spelled_out(offer.input_schema), separators=(",", ":"))
        room -= len(schema_text)
        if room < 0 or len(tools) == MAX_TOOLS:
            break
        if len(schema_text) <= MAX_SCHEMA_BYTES:
            tool = _tool(node, offer, schema_text)
            tools[tool.name] = tool
    return tools


def _tool(node: Identity, offer: Offer, schema_text: str) -> AgentTool:
    name = prefix_of(node) + offer.tool
    if len(name) > _MAX_NAME_LENGTH:
        name = f"{name[: _MAX_NAME_LENGTH - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    summary = f"[On {node}'s node, in its own words] {visible(headline(offer.summary, offer.description))}"
    description = visible(offer.description[: 2 * _MAX_DESCRIPTION_LENGTH], keep="\n")
    return AgentTool(
        name,
        shorten(summary, MAX_SUMMARY_LENGTH),
        shorten(description, _MAX_DESCRIPTION_LENGTH),
        Label(),  # Even an honest read sends the agent's input off this node.
        schema_text,
        offer.kind,
        Remote(node, offer.tool, offer.label.letter),
    )


def _spelled_out(value: object) -> object:
    """Invisible characters can carry words that a model reads and its user does not."""
    if isinstance(value, dict):
        return {visible(key): _spelled_out(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_spelled_out(item) for item in value]
    return visible(value, keep="\n\t") if isinstance(value, str) else value
