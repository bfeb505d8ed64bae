import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db.models import F

from autopilot.models import Invocation
from tests.support import eventually
from tests.support.shop import AUTO, Agent, payment, share_shop


def states(agent):
    listed = agent.api.get("/invocations", params={"limit": 1000}).json()["invocations"]
    return Counter((each["state"], each["waiting_for"]) for each in listed)


def slowly(seen):
    time.sleep(0.05)
    return 200, {}


def test_fifty_simultaneous_calls_keep_to_both_limits(live, upstream):
    upstream.answer = slowly
    shop = share_shop(live, upstream, *AUTO, "--max-concurrent", "2", "--max-per-hour", "10")
    agent = Agent(live)
    upstream.hold()

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda amount: agent.submit(shop.pay, payment(amount)), range(1, 51)))
    eventually(lambda: upstream.at_once == 2)
    upstream.release()

    eventually(lambda: states(agent) == {("completed", None): 10, ("waiting", "hourly_limit"): 40}, 40, 0.2)
    assert (len(upstream.seen), upstream.most_at_once) == (10, 2)

    live.bnw("provider", "policy", shop.pay, "--max-per-hour", "12")
    eventually(lambda: states(agent) == {("completed", None): 12, ("waiting", "hourly_limit"): 38}, 40, 0.2)
    assert len({seen.json["amount"] for seen in upstream.seen}) == len(upstream.seen) == 12
    live.bnw("agent", "remove", agent.name)


def test_the_hourly_limit_is_for_each_requester_and_the_total_for_all(served, upstream):
    shop = share_shop(served, upstream, *AUTO, "--max-per-hour", "1", "--max-total-per-hour", "2")
    first, second, third = Agent(served), Agent(served), Agent(served)

    assert first.call(shop.pay, payment())["state"] == "completed"
    assert first.submit(shop.pay, payment())["waiting_for"] == "hourly_limit"
    assert second.call(shop.pay, payment())["state"] == "completed"
    assert third.submit(shop.pay, payment())["waiting_for"] == "hourly_limit"
    assert len(upstream.seen) == 2


def test_a_request_over_the_limit_runs_once_the_hour_has_passed(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO, "--max-per-hour", "1"), Agent(served)
    done = agent.call(shop.pay, payment(1))
    waiting = agent.submit(shop.pay, payment(2))
    assert waiting["waiting_for"] == "hourly_limit"

    Invocation.objects.filter(id=done["id"]).update(started_at=F("started_at") - timedelta(minutes=61))

    assert agent.result(waiting)["state"] == "completed"


def test_only_a_tool_open_to_anyone_has_a_total_limit_by_default(node, upstream):
    shop = share_shop(node, upstream)

    def total(*flags):
        return node.bnw("provider", "policy", shop.pay, *flags)["capabilities"][0]["max_total_per_hour"]

    assert total("--access", "contacts") is None
    assert total("--access", "anyone") == 100
    assert total("--max-total-per-hour", "0") is None


def test_more_callers_than_threads_can_wait_while_the_node_keeps_answering(served, upstream):
    shop, agent = share_shop(served, upstream, "--mode", "ask", "--access", "account"), Agent(served)

    with ThreadPoolExecutor(40) as pool:
        callers = [pool.submit(agent.call, shop.pay, payment(amount)) for amount in range(1, 41)]
        eventually(lambda: states(agent) == {("queued", "provider"): 40})
        assert not any(caller.done() for caller in callers)
        served.bnw("provider", "policy", shop.pay, "--mode", "auto")

    assert {caller.result()["state"] for caller in callers} == {"completed"}
    assert len(upstream.seen) == 40
