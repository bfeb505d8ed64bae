"""Talking to contacts' and devices' nodes, each on threads of its own, so a slow one holds up no other."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from django.db import connection

from autopilot.doors.mcp.offered import tools_from
from autopilot.doors.mcp.tools import MAX_NATIVE_TOOLS, AgentTool
from autopilot.errors import BnwError, Unavailable
from autopilot.models import Identity
from autopilot.peers.offers import OFFER_SECONDS, fetch_offers
from autopilot.store import database_errors

logger = logging.getLogger(__name__)

FRESH_SECONDS = 15
LIST_PATIENCE_SECONDS = 0.5
CALL_PATIENCE_SECONDS = 10
_DELIVERIES_AT_ONCE = 4

Result = TypeVar("Result")


@dataclass(frozen=True)
class Offered:
    tools: list[AgentTool]
    complete: bool  # False while some node has not said what it offers.


class RemoteNode:
    """What another node last offered, and the way to it. Its methods belong on the event loop."""

    def __init__(self, node: Identity) -> None:
        self.node = node
        self.tools: dict[str, AgentTool] = {}
        self.answered = False
        self.is_quick = True
        self._asked_at = self._answered_at = -float("inf")
        self._asking: asyncio.Future[None] | None = None
        self._deliveries = ThreadPoolExecutor(_DELIVERIES_AT_ONCE, thread_name_prefix="delivery")

    async def refresh(self, patience: float) -> None:
        """Patience counts from when the node was asked, so one question is never waited out twice."""
        now = time.monotonic()
        if self._asking is None or (self._asking.done() and now - self._asked_at > FRESH_SECONDS):
            self._asked_at = now
            done: Future[None] = Future()
            # A daemon, since offers that are on their way are no reason to put off stopping the node.
            threading.Thread(target=self._ask, args=(done,), name="offers", daemon=True).start()
            self._asking = asyncio.wrap_future(done)
        if not self._asking.done() and (left := self._asked_at + patience - now) > 0:
            await asyncio.wait([self._asking], timeout=left)

    async def deliver(self, work: Callable[[], Result]) -> Result:
        queued = self._deliveries.submit(_with_own_connection, work)
        outcome = asyncio.wrap_future(queued)
        await asyncio.wait([outcome], timeout=CALL_PATIENCE_SECONDS)
        if queued.cancel():
            raise Unavailable(f"{self.node}'s node is slow to take calls. This one was not sent.")
        return await outcome

    def _ask(self, done: Future[None]) -> None:
        try:
            fresh = tools_from(self.node, _with_own_connection(lambda: fetch_offers(self.node)))
            # A tool that is unchanged keeps what was worked out for it.
            tools = {
                name: old if (old := self.tools.get(name)) and old.says_the_same_as(tool) else tool
                for name, tool in fresh.items()
            }
            for tool in tools.values() if len(tools) <= MAX_NATIVE_TOOLS else ():
                _ = tool.definition  # Checking a schema takes time, so here and not while an agent waits.
            self.tools, self.answered, self._answered_at = tools, True, time.monotonic()
        except BnwError as error:
            logger.warning("no offers from %s: %s", self.node, error.message)
            if time.monotonic() - self._answered_at > OFFER_SECONDS:
                self.tools, self.answered = {}, False
        finally:
            self.is_quick = time.monotonic() - self._asked_at < LIST_PATIENCE_SECONDS
            done.set_result(None)


_remote_nodes: dict[str, RemoteNode] = {}


def remote_node(node: Identity) -> RemoteNode:
    known = _remote_nodes.get(node.id)
    if known is None or _address(known.node) != _address(node):
        known = _remote_nodes[node.id] = RemoteNode(node)
    return known


async def offered_by(nodes: Sequence[Identity]) -> Offered:
    remote_nodes = [remote_node(node) for node in nodes]
    await asyncio.gather(
        *(each.refresh(LIST_PATIENCE_SECONDS if each.is_quick else 0) for each in remote_nodes)
    )
    complete = all(each.answered for each in remote_nodes)
    return Offered([tool for each in remote_nodes for tool in each.tools.values()], complete)


def _address(node: Identity) -> tuple[object, ...]:
    return node.name, node.url, node.allow_private_network


def _with_own_connection(work: Callable[[], Result]) -> Result:
    with closing(connection), database_errors():
        return work()
