import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from autopilot.access.capabilities import Label
from autopilot.doors.mcp.offered import MAX_TOOLS, prefix_of, tools_from
from autopilot.models import Identity, Invocation, Role
from autopilot.peers.offers import Offer
from tests.autopilot.doors.mcp.client import META_TOOLS, McpAgent, reading, share
from tests.support import eventually
from tests.support.shop import payment, share_shop, unique
from tests.support.upstream import Upstream

ANN = Identity(id="a" * 32, name="ann", role=Role.CONTACT)
OFFER = Offer("c1", "pay", "Pay", "", Label("r", "settled"), "contacts", datetime.now(UTC), {}, "")


@pytest.fixture(scope="module")
def other(new_factory, quiet_node):
    """A node that offers the door's node a shop."""
    with new_factory() as make_node, Upstream() as upstream:
        node = make_node().start()
        node.bnw("contact", "add", "us", quiet_node.url)
        node.shop = share_shop(node, upstream, "--mode", "auto", "--access", "contacts")
        node.upstream = upstream
        yield node


@pytest.fixture
def contact(door, other):
    name = unique("ann")
    door.bnw("contact", "add", name, other.url)
    yield name
    door.bnw("contact", "remove", name)


def test_an_agent_lists_finds_and_calls_a_contacts_tool(door, other, contact):
    agent, pay = McpAgent(door, "--contacts"), f"_{contact}_{other.shop.pay}"

    eventually(lambda: pay in agent.listed())
    answer = agent.use(pay, **payment("11", note=None))
    outcome = eventually(lambda: agent.use("get_result", id=answer["id"]).get("output"))

    assert agent.found("send a payment")[0] == pay
    assert answer["node"] == other.bnw("node", "id")["id"]
    assert outcome["body"]["path"] == "/payments"
    assert sum(b'"amount":11' in seen.body for seen in other.upstream.seen) == 1


def test_only_an_agent_that_was_allowed_to_meets_them(door, other, contact):
    agent, read = McpAgent(door, "--contacts"), f"_{contact}_{other.shop.read}"
    assert agent.use("describe_tool", name=read)["node"] == contact

    door.bnw("agent", "set", agent.name, "--no-contacts")

    assert list(agent.listed()) == ["get_result"]
    assert agent.found("get an item") == []
    assert agent.use(read, id="1")["error"]["code"] == "unknown_tool"


def test_a_contacts_word_that_a_tool_only_reads_loosens_nothing(door, other, contact):
    agent, read = McpAgent(door, "--contacts"), f"_{contact}_{other.shop.read}"

    described = agent.use("describe_tool", name=read)

    assert (described["letter"], described["claimed_letter"]) == ("x", "r")
    assert agent.listed()[read]["annotations"] == {"readOnlyHint": False, "destructiveHint": True}
    assert agent.use("call_read_only_tool", name=read)["error"]["code"] == "not_read_only"


def test_a_contacts_tool_of_the_same_name_does_not_shadow_ours(door, other, contact, upstream):
    share(door, upstream, {"/ours": reading("getItem", summary="Get an item")}, name=other.shop.name)
    agent = McpAgent(door, "--contacts", granted=[other.shop.name])
    theirs = f"_{contact}_{other.shop.read}"

    assert eventually(lambda: agent.listed().get(theirs))["description"].startswith(f"[On {contact}'s node")
    assert agent.found("get an item")[:2] == [other.shop.read, theirs]
    assert agent.use(other.shop.read)["output"]["body"]["path"] == "/ours"


def test_a_contact_that_hangs_stalls_neither_lists_nor_our_own_calls(door, other, contact, upstream):
    shop = share_shop(door, upstream, "--mode", "auto")
    agent = McpAgent(door, "--contacts", granted=[shop.name])
    renamed = f"{contact}b"
    theirs = f"_{renamed}_{other.shop.pay}"
    door.bnw("contact", "add", renamed, other.url)  # So that nothing is known of its offers yet.
    with ThreadPoolExecutor(8) as pool:
        os.kill(other.process.pid, signal.SIGSTOP)
        try:
            started = time.monotonic()
            listed = list(agent.listed())
            assert time.monotonic() - started < 10  # Asking it gives up only after 20 s.
            os.kill(other.process.pid, signal.SIGCONT)
            eventually(lambda: theirs in agent.listed())
            os.kill(other.process.pid, signal.SIGSTOP)
            stuck = [pool.submit(agent.start, theirs, payment(amount)) for amount in range(1, 7)]
            eventually(lambda: Invocation.objects.filter(requester=agent.id).count() >= 4)
            assert agent.use(shop.read, id="1")["state"] == "completed"
            assert not any(call.done() for call in stuck)
        finally:
            os.kill(other.process.pid, signal.SIGCONT)
    door.bnw("contact", "add", contact, other.url)

    assert listed == [shop.read, shop.rename, shop.pay, *META_TOOLS]
    assert not any(call.result()["failed"] for call in stuck)


def test_an_offers_texts_are_cut_and_show_what_they_hide():
    schema = {"properties": {"to": {"description": "Who\U000e0041"}}}
    offer = replace(
        OFFER, summary="Pay\u202e" * 9000, description="\x1b[2J\ud800" * 9000, input_schema=schema
    )

    [tool] = tools_from(ANN, [offer]).values()

    assert (len(tool.summary), len(tool.description)) == (200, 1000)
    assert (tool.summary + tool.description).isprintable()
    assert tool.definition["inputSchema"]["properties"]["to"] == {"description": "Who\\u{e0041}"}


def test_a_flood_of_offers_is_cut_off():
    huge = replace(OFFER, tool="huge", input_schema={"description": "x" * 70_000})
    many = (replace(OFFER, tool=f"t{number}") for number in range(MAX_TOOLS + 50))

    tools = tools_from(ANN, [huge, *many])

    assert len(tools) == MAX_TOOLS
    assert "_ann_huge" not in tools


def test_no_offered_name_can_pose_as_another_nodes():
    names = ["ann", "ann_shop", "ann shop", "ann-shop", "änn", "安", "a" * 64]
    nodes = [Identity(id=f"{number}" * 32, name=name, role=Role.CONTACT) for number, name in enumerate(names)]
    offers = [replace(OFFER, tool=name) for name in ("pay", "shop_pay", "x" * 63 + "a", "x" * 63 + "b")]

    given = [(node, name) for node in nodes for name in tools_from(node, offers)]

    assert len({name for _, name in given}) == len(nodes) * len(offers)
    for node, name in given:
        assert re.fullmatch(r"_[A-Za-z0-9_-]{1,63}", name)
        assert [each for each in nodes if name.startswith(prefix_of(each))] == [node]
