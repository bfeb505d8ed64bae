import resource
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support import eventually
from tests.support.chaos import Chaos
from tests.support.shop import ASK, AUTO, Agent, payment, share_shop


def test_no_fault_loses_or_repeats_a_call_or_a_file_or_overspends(make_node, upstream, way, request):
    postgres = request.getfixturevalue("own_postgres") if way == "postgres" else None
    node = make_node(way, postgres=postgres)

    with Chaos(node, upstream, seed=4, postgres=postgres, allowance=30) as chaos:
        for fault in chaos.faults:
            chaos.round(fault)
        while not (chaos.tally["checks", "budget used up"] and len(upstream.seen) > 60):
            chaos.round(chaos.kill_worker if node.redis else chaos.kill_node)

    tally = chaos.verdict()
    assert tally["endings", "effects_unknown"]
    assert tally["checks", "files"]


def test_a_crash_ends_the_running_call_and_keeps_the_queue_and_the_approvals(make_node, upstream):
    node = make_node().start()
    shop = share_shop(node, upstream, *ASK, "--max-concurrent", "1")
    agent = Agent(node)
    running, approved, undecided = (agent.submit(shop.pay, payment(amount)) for amount in (1, 2, 3))
    upstream.hold()
    node.bnw("provider", "run", running["id"], "--wait", "0")
    eventually(lambda: upstream.seen)
    node.bnw("provider", "run", approved["id"], "--wait", "0")

    node.kill()
    upstream.release()
    node.start()

    assert agent.result(running)["error"]["code"] == "effects_unknown"
    assert agent.result(approved)["state"] == "completed"
    assert agent.get(undecided)["waiting_for"] == "provider"
    assert [seen.json["amount"] for seen in upstream.seen] == [1, 2]


def test_a_long_call_on_a_live_worker_outlasts_the_death_of_the_node(make_node, upstream):
    node = make_node("workers")
    node.spawn("worker")
    shop = share_shop(node.start("--no-worker"), upstream, *AUTO)
    agent = Agent(node)
    upstream.hold()
    invocation = agent.submit(shop.pay, payment())
    eventually(lambda: upstream.seen, 60)

    node.kill()
    node.start("--no-worker")

    assert agent.get(invocation, wait=9)["state"] == "running"
    upstream.release()
    assert agent.result(invocation)["state"] == "completed"
    assert len(upstream.seen) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit a running process")
def test_a_disk_that_takes_no_more_refuses_new_calls_and_keeps_an_answer_until_it_does(make_node, upstream):
    node = make_node().start()
    shop = share_shop(node, upstream, *AUTO)
    agent = Agent(node)
    upstream.hold()
    under_way = agent.submit(shop.pay, payment(1))
    eventually(lambda: upstream.seen)

    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    upstream.release()
    refused = agent.post(shop.pay, payment(2))

    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "database_unavailable")
    assert agent.get(under_way, wait=0.5)["state"] == "running"
    resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert agent.result(under_way)["state"] == "completed"
    assert [seen.json["amount"] for seen in upstream.seen] == [1]


def test_a_locked_database_is_named_and_nothing_is_sent_or_given_up(make_node, upstream):
    node = make_node().start()
    shop = share_shop(node, upstream, *AUTO)
    agent = Agent(node)
    upstream.hold()
    under_way = agent.submit(shop.pay, payment(1))
    eventually(lambda: upstream.seen)

    with closing(sqlite3.connect(node.home / "bnw.sqlite3")) as intruder:
        intruder.execute("BEGIN IMMEDIATE")
        refused = agent.post(shop.pay, payment(2))
        upstream.release()
        time.sleep(0.2)

    assert refused.status_code == 503
    assert "locked" in refused.json()["error"]["message"]
    assert agent.result(under_way)["state"] == "completed"
    assert [seen.json["amount"] for seen in upstream.seen] == [1]
