"""An API that hangs, or an agent that floods, holds up nobody else."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from bnwsite import turns
from tests.autopilot.doors.mcp.client import McpAgent
from tests.support import eventually
from tests.support.shop import AUTO, DOCUMENT, Agent, payment, share_shop
from tests.support.upstream import Upstream

WIDE = ("--max-concurrent", "1000")


@pytest.mark.parametrize("way", ["embedded", "workers"])
def test_no_service_and_no_requester_takes_every_thread(make_node, way, upstream):
    node = make_node(way, env={"BNW_CALL_THREADS": "12"}).start()
    with Upstream() as hanging:
        stuck = [share_shop(node, hanging, *AUTO, *WIDE) for _ in range(3)]
        healthy, flooder, other = share_shop(node, upstream, *AUTO), Agent(node), Agent(node)
        hanging.hold()

        calls = [flooder.submit(stuck[0].pay, payment()) for _ in range(13)]
        eventually(lambda: hanging.at_once == 8)
        assert flooder.call(healthy.pay, payment())["state"] == "completed"

        calls += [flooder.submit(shop.pay, payment()) for shop in stuck[1:] for _ in range(3)]
        eventually(lambda: hanging.at_once == 9)
        assert other.call(healthy.pay, payment())["state"] == "completed"
        assert hanging.most_at_once == 9

        hanging.release()
        assert {flooder.result(each)["state"] for each in calls} == {"completed"}
        assert len(hanging.seen) == 19


def test_a_tools_slot_goes_round_among_those_in_line(live, upstream):
    shop = share_shop(live, upstream, *AUTO, "--max-concurrent", "1")
    flooder, other = Agent(live), Agent(live)
    upstream.hold()
    flood = [flooder.submit(shop.pay, payment(amount)) for amount in range(1, 13)]
    late = other.submit(shop.pay, payment(99))

    upstream.release()

    assert (other.result(late)["state"], flooder.result(flood[-1])["state"]) == ("completed", "completed")
    assert [seen.json["amount"] for seen in upstream.seen].index(99) < 6


def test_slow_checks_of_one_agents_inputs_leave_threads_for_another(served, upstream):
    document = json.loads(json.dumps(DOCUMENT))
    document["paths"]["/items/{id}"]["parameters"][0]["schema"]["pattern"] = "^(a|aa)+$"
    how = ["--name", "patterned", "--server", upstream.url, "--auth", "none", *AUTO]
    served.bnw(
        "rest",
        "share",
        served.bnw("rest", "import", "-", stdin=document)["hash"],
        "--all",
        *how,
        "--allow-side-effects",
    )
    shop, flooder, other = share_shop(served, upstream, *AUTO), McpAgent(served), McpAgent(served)
    flooder.use(shop.read, id="1")

    with ThreadPoolExecutor(10) as pool:
        slow = [pool.submit(flooder.use, "patterned_getItem", id="a" * 80 + "!") for _ in range(10)]
        wait(slow, return_when="FIRST_COMPLETED")
        assert not other.use(shop.read, id="1")["failed"]
        assert sum(each.done() for each in slow) <= 6
    assert all(each.result()["failed"] for each in slow)


def test_a_caller_takes_turns_only_while_it_has_company(monkeypatch):
    monkeypatch.setattr(turns, "TURN_SECONDS", 60)
    begun, at_once, most = [], [], []

    async def app(scope, *_):
        begun.append(scope["who"])
        at_once.append(scope["who"])
        most.append(at_once.count("flooder"))
        for _ in range(3):
            await asyncio.sleep(0)
        at_once.remove(scope["who"])

    door = turns.Turns(app)

    async def send(*callers):
        scopes = [
            {"who": who, "method": "POST", "path": "/mcp", "headers": [(b"authorization", who.encode())]}
            for who in callers
        ]
        begun.clear()
        most.clear()
        await asyncio.gather(*(door(scope, None, None) for scope in scopes))
        return max(most)

    async def story():
        assert await send(*["flooder"] * 8) == 8
        await send("other")
        assert await send(*["flooder"] * 8, "other") == 1
        assert begun.index("other") == 1

    asyncio.run(story())
