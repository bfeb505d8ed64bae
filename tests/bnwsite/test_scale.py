"""Two web processes and two workers, on PostgreSQL and Redis."""

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from tests.support import eventually
from tests.support.node import Node
from tests.support.shop import AUTO, Agent, payment, share_shop


@pytest.fixture
def cluster(make_node, upstream):
    """The second machine has a home of its own, with the two files that the manual says to copy."""
    first = make_node("postgres")
    shop = share_shop(first, upstream, *AUTO)
    second = Node(first.home.with_name("second"), redis=first.redis, database_url=first.database_url)
    make_node.callback(second.close)
    second.home.mkdir(mode=0o700)
    for name in ("keys.json", "provider-secrets.env"):
        shutil.copy(first.home / name, second.home)
    for machine in (first, second):
        machine.spawn("worker", "--threads", "3")
        machine.start("--no-worker")
    eventually(lambda: first.bnw("node", "status")["workers"] == 2, 60, 0.3)
    agent = Agent(first)
    return first, shop, [agent.api, second.api(agent.token)]


def test_the_machines_act_as_one_node(cluster, upstream):
    node, shop, doors = cluster

    def submit(number, tool, tool_input, **headers):
        body = {"capability": tool, "input": tool_input}
        return doors[number % 2].post("/invocations", json=body, headers=headers).raise_for_status().json()

    def states():
        return Counter(each["state"] for each in node.bnw("invoke", "list", "--limit", "100")["invocations"])

    with ThreadPoolExecutor(50) as pool:
        # One key, sent through both doors at once.
        key = {"Idempotency-Key": "once"}
        [only] = {each["id"] for each in pool.map(lambda n: submit(n, shop.pay, payment(), **key), range(8))}
        assert [door.get(f"/invocations/{only}?wait=30").json()["state"] for door in doors] == [
            "completed"
        ] * 2
        assert len(upstream.seen) == 1

        # The limits hold for the whole node.
        node.bnw("provider", "policy", shop.read, "--max-concurrent", "2", "--max-per-hour", "10")
        upstream.hold()
        list(pool.map(lambda n: submit(n, shop.read, {"id": str(n)}), range(50)))
        eventually(lambda: upstream.at_once == 2)
        upstream.release()
        eventually(lambda: states() == {"completed": 11, "waiting": 40}, 40, 0.2)
        assert (len(upstream.seen), upstream.most_at_once) == (11, 2)

        # Both workers take calls: one alone gives a service two of its three threads.
        upstream.hold()
        list(pool.map(lambda n: submit(n, shop.pay, payment(n)), range(1, 9)))
        eventually(lambda: upstream.at_once == 4)


def test_web_processes_on_postgres_and_redis_may_share_a_home(shared_nodes):
    first = shared_nodes("postgres")
    second = Node(first.home, redis=first.redis, database_url=first.database_url)
    try:
        assert second.start("--no-worker").api().get("/tools").status_code == 200
    finally:
        second.close()


def test_a_machine_without_the_nodes_keys_is_told_what_to_copy(shared_nodes, tmp_path):
    first = shared_nodes("postgres")
    second = Node(tmp_path / "second", redis=first.redis, database_url=first.database_url)

    error = second.refused("provider", "list")

    assert (error["code"], "keys.json" in error["message"]) == ("wrong_keys", True)
    assert not (second.home / "keys.json").exists()


def test_a_call_goes_through_after_every_connection_was_cut(shared_nodes, upstream):
    node = shared_nodes("postgres")
    shop, agent = share_shop(node, upstream, *AUTO), Agent(node)
    upstream.hold()
    under_way = [agent.submit(shop.pay, payment()) for _ in range(16)]  # On as many of the worker's threads.
    eventually(lambda: upstream.at_once == 16, 60)
    upstream.release()
    assert {agent.result(each)["state"] for each in under_way} == {"completed"}

    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    assert agent.call(shop.pay, payment())["state"] == "completed"
