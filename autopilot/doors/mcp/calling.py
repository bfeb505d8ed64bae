"""Calling a tool for an agent, and waiting a bounded time for the outcome."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any, Self

from django.utils import timezone

from autopilot import calls
from autopilot.doors.mcp.aliases import Aliases
from autopilot.doors.mcp.answers import Presented, Result, answer_about
from autopilot.doors.mcp.contacts import remote_node
from autopilot.doors.mcp.exchange import Exchange
from autopilot.doors.mcp.finding import find_tool
from autopilot.doors.mcp.outputs import View
from autopilot.doors.mcp.selection import Selection
from autopilot.doors.mcp.tools import AgentTool, Remote
from autopilot.errors import BnwError, Forbidden, Unavailable
from autopilot.invocations.delivery import note_delivery
from autopilot.invocations.files import has_file
from autopilot.invocations.reading import find_invocation
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.waiting import wait_for_result
from autopilot.models import Invocation, State
from autopilot.people.actors import Actor
from autopilot.people.clients import longest_wait
from autopilot.runtime.threads import in_thread

_SMALL_ANSWER_BYTES = 16 << 10
_FIRST_WITH_LINKS = "2025-06-18"
_WITHOUT_LINKS = (
    "",
    "langchain",
    "pydantic-ai",
)  # These two hand a linked file to the model, whatever it is.
_FILE_READERS = ThreadPoolExecutor(2, "select")  # A parsed file takes many times its size in memory.


@dataclass(frozen=True)
class AnswerOptions:
    """How the agent wants to be answered."""

    wait: float
    selection: Selection | None = None
    offset: int | None = None
    asked_at: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, asked: dict[str, Any]) -> Self:
        selection = Selection(asked["select"]) if asked.get("select") else None
        return cls(asked.get("wait", inf), selection, int(asked["offset"]) if "offset" in asked else None)


async def call(
    exchange: Exchange,
    name: str,
    arguments: dict[str, Any],
    wanted: AnswerOptions,
    *,
    only_if_it_reads: bool = False,
) -> Result:
    asked_at = timezone.now()

    def submit_for(tool: AgentTool) -> tuple[AgentTool, Invocation]:
        agent = exchange.open_toolbox().agent
        options = _options_for(tool, only_if_it_reads)
        tool_input = tool.inputs.meant_by(arguments)
        if isinstance(tool.home, Remote):
            return tool, calls.call(agent, tool.home.tool, tool_input, options, node=tool.home.node.id)
        return tool, calls.call(agent, tool.home, tool_input, options, traceparent=exchange.traceparent)

    def submit_if_local() -> tuple[AgentTool, Invocation] | None:
        tool = exchange.open_toolbox().find(name)
        return submit_for(tool) if tool else None

    submitted = await in_thread(submit_if_local)  # All of an ordinary call, in one thread hop.
    if submitted is None:
        tool = await find_tool(exchange, name)
        run = remote_node(tool.home.node).deliver if isinstance(tool.home, Remote) else in_thread
        submitted = await run(partial(submit_for, tool))
    tool, invocation = submitted
    joined = invocation.created_at < asked_at
    exchange.follow(invocation, is_new=not joined)
    return await _outcome(exchange, invocation, wanted, tool.inputs.aliases, joined=joined)


async def get_result(exchange: Exchange, invocation_id: str, wanted: AnswerOptions) -> Result:
    invocation = await in_thread(lambda: find_invocation(invocation_id, exchange.open_toolbox().agent))
    exchange.follow(invocation, is_new=False)
    return await _outcome(exchange, invocation, wanted, None, joined=False)


async def cancel_call(exchange: Exchange, invocation_id: str) -> Result:
    invocation = await in_thread(lambda: find_invocation(invocation_id, exchange.open_toolbox().agent))
    if invocation.state != State.CANCELLED:
        invocation = await _withdraw(exchange, invocation)
    answer = await _outcome(exchange, invocation, AnswerOptions(0), None, joined=False)
    return answer | {"isError": False} if invocation.state == State.CANCELLED else answer


async def _withdraw(exchange: Exchange, invocation: Invocation) -> Invocation:
    """Raises Conflict once it has begun."""
    agent = (await in_thread(exchange.open_toolbox)).agent
    node = await in_thread(lambda: invocation.provider)
    run = remote_node(node).deliver if node else in_thread
    cancelled = await run(lambda: calls.cancel(invocation, by=Actor.of(agent, "mcp")))
    if cancelled.state == State.CANCELLED:
        note_delivery(cancelled)  # The same call again is a new one.
    return cancelled


def _options_for(tool: AgentTool, only_if_it_reads: bool) -> CallOptions:
    if tool.only_reads:
        return CallOptions()
    if only_if_it_reads:
        raise Forbidden(f"{tool.name} is not known to only read. Use call_tool.", code="not_read_only")
    return CallOptions(joinable=True)


async def _outcome(
    exchange: Exchange,
    invocation: Invocation,
    wanted: AnswerOptions,
    aliases: Aliases | None,
    *,
    joined: bool,
) -> Result:
    toolbox = exchange.open_toolbox()  # It is open by now, so this reads nothing.
    deadline = wanted.asked_at + min(wanted.wait, longest_wait(toolbox.agent))
    # The call was accepted, so even with the database out of order the agent must learn its id.
    with suppress(Unavailable):
        invocation = await wait_for_result(invocation, deadline - time.monotonic(), unless=exchange.cancelled)
    if exchange.cancelled.done() and not invocation.is_finished and exchange.abandons(invocation):
        with suppress(BnwError):  # It has begun. The same call again joins it.
            invocation = await _withdraw(exchange, invocation)
    if not invocation.is_finished:
        invocation = copy(invocation)  # The thread that runs it may finish it while we read it.
    view = View(
        wanted.selection,
        wanted.offset,
        toolbox.default_selects.get(invocation.capability_id or "") or "",
        toolbox.limits.max_answer,
        takes_links=toolbox.agent.client not in _WITHOUT_LINKS and exchange.revision >= _FIRST_WITH_LINKS,
    )
    answer = await _presented(invocation, view, aliases, joined=joined)
    if answer.gives_outcome and invocation.joinable:
        exchange.result = invocation
    if toolbox.agent.client == "codex" and any(each["type"] == "image" for each in answer.result["content"]):
        del answer.result["structuredContent"]  # Codex would show its model that, and drop the picture.
    return answer.result


async def _presented(
    invocation: Invocation, view: View, aliases: Aliases | None, *, joined: bool
) -> Presented:
    present = partial(answer_about, invocation, view=view, aliases=aliases, joined=joined)
    selects, is_file = view.selection or view.default_select, has_file(invocation)
    if selects and is_file:
        return await asyncio.wrap_future(_FILE_READERS.submit(present))
    is_quick = not (selects or is_file) and len(invocation.sealed_answer) <= _SMALL_ANSWER_BYTES
    return present() if is_quick else await asyncio.to_thread(present)
