"""An API that hangs, or an agent that floods, holds up nobody else."""

import asyncio
import threading

import pytest

from autopilot.runtime import threads
from autopilot.runtime.shares import Shares, caller, in_company
from autopilot.runtime.threads import in_thread
from bnwsite import turns
from tests.support import eventually
from tests.support.shop import AUTO, Agent, payment, share_shop
from tests.support.upstream import Upstream

WIDE = ("--max-concurrent", "1000")


def posting(who):
    return {"who": who, "method": "POST", "path": "/mcp", "headers": [(b"authorization", who.encode())]}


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


def test_a_caller_in_company_holds_only_two_of_the_threads_that_check_inputs():
    checking, release = [], threading.Event()

    def check(who):
        checking.append(who)
        return who == "other" or release.wait(20)

    async def app(scope, *_):
        await in_thread(check, scope["who"])

    async def story():
        door = turns.Turns(app)
        await door(posting("other"), None, None)
        flood = asyncio.gather(*(door(posting("flooder"), None, None) for _ in range(20)))
        await asyncio.sleep(20 * turns.TURN_SECONDS)
        await door(posting("other"), None, None)
        held = checking.count("flooder")
        release.set()
        await flood
        return held

    assert asyncio.run(story()) == 2


def test_after_costly_work_a_callers_share_rests_while_it_has_company(monkeypatch):
    monkeypatch.setattr(threads, "_doors", Shares(4, each=1))
    monkeypatch.setattr(threads, "_COSTLY_SECONDS", 0)
    monkeypatch.setattr(threads, "_REST", 10**9)

    async def story():
        assert [await in_thread(sum, range(10**6)) > 0 for _ in range(2)] == [True, True]
        in_company.set(True)
        await in_thread(sum, range(10**6))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(in_thread(sum, []), 0.2)
        caller.set("other")
        assert await in_thread(sum, []) == 0

    asyncio.run(story())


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
        begun.clear()
        most.clear()
        await asyncio.gather(*(door(posting(who), None, None) for who in callers))
        return max(most)

    async def story():
        assert await send(*["flooder"] * 8) == 8
        await send("other")
        assert await send(*["flooder"] * 8, "other") == 1
        assert begun.index("other") == 1

    asyncio.run(story())
