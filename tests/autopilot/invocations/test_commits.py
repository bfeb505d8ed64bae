"""Calls share a commit on SQLite, and run side by side on PostgreSQL."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest
from django.db import IntegrityError, connection

from autopilot import calls
from autopilot.errors import Conflict, TooMany, Unavailable
from autopilot.invocations import caps, commits
from autopilot.invocations.commits import commit
from autopilot.invocations.line import in_line
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.running import run
from autopilot.models import Invocation, Role, Setting
from autopilot.people.identities import find_identity
from autopilot.store import after_commit, write
from tests.support import eventually
from tests.support.shop import AUTO, Agent, payment, share_shop


def closing(work, *arguments):
    try:
        return work(*arguments)
    finally:
        connection.close()


def in_one_group(*steps):
    """What each returned or raised."""
    go = threading.Event()
    with ThreadPoolExecutor(len(steps) + 1) as pool:
        futures = []
        for step in (go.wait, *steps):
            futures.append(pool.submit(closing, commit, step))
            eventually(lambda: len(commits._waiting) == len(futures), pause=0.001)
        go.set()
    return [each.exception() or each.result() for each in futures[1:]]


def storing(name, told, *, value=1, then=lambda: None):
    def step():
        Setting.objects.create(name=f"test {name}", value=value)
        after_commit(lambda: told.append(name))
        then()
        return threading.current_thread()

    return step


def stored():
    return {each.name[5:] for each in Setting.objects.filter(name__startswith="test ")}


def test_a_step_that_fails_takes_nothing_from_the_others_in_its_commit(node):
    def refuse():
        raise Conflict("No.")

    told = []
    first, second, third = in_one_group(
        storing("a", told), storing("b", told, then=refuse), storing("c", told)
    )

    assert (first is third, type(second)) == (True, Conflict)
    assert stored() == set(told) == {"a", "c"}

    _, twice, _ = in_one_group(storing("d", told), storing("d", told), storing("e", told))
    assert (type(twice), stored()) == (IntegrityError, {"a", "c", "d", "e"})


def test_when_the_disk_fills_no_step_of_the_commit_counts_as_stored(node):
    def shrink_the_disk():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA max_page_count = 1")

    told = []
    answers = in_one_group(storing("a", told, then=shrink_the_disk), storing("b", told, value="x" * 10**6))

    assert [type(each) for each in answers] == [Unavailable, Unavailable]
    assert (stored(), told) == (set(), [])


@contextmanager
def held_elsewhere(**how):
    is_held, is_over = threading.Event(), threading.Event()

    def hold():
        with write(**how):
            is_held.set()
            is_over.wait()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(closing, hold)
        is_held.wait()
        try:
            yield
        finally:
            is_over.set()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def test_on_postgres_a_call_waits_only_for_its_own_tool_and_for_changes_of_terms(shared_nodes, upstream):
    node = shared_nodes("postgres")
    shop, agent = share_shop(node, upstream, *AUTO), Agent(node)

    with ThreadPoolExecutor(1) as pool:
        with held_elsewhere(beside=[f"tool {shop.ids[shop.pay]}"]):
            assert agent.call(shop.read, {"id": "1"})["state"] == "completed"
            paying = pool.submit(agent.call, shop.pay, payment())
            eventually(someone_waits_for_a_lock)
        assert paying.result()["state"] == "completed"

        with held_elsewhere():
            reading = pool.submit(agent.call, shop.read, {"id": "2"})
            eventually(someone_waits_for_a_lock)
            assert len(upstream.seen) == 2
        assert reading.result()["state"] == "completed"


@pytest.fixture
def tools(make_node, upstream):
    """Of one service, on PostgreSQL, with inputs that fit them."""
    node = make_node("postgres")
    node.bnw("agent", "add", "ada")
    shop = share_shop(node, upstream, *AUTO)
    inputs = {shop.read: {"id": "1"}, shop.rename: {"id": "1", "body": {"name": "a"}}, shop.pay: payment()}
    return node, shop, inputs


def all_at_once(work, items):
    start = threading.Barrier(len(items))

    def together(item):
        connection.ensure_connection()
        start.wait()
        return work(item)

    with ThreadPoolExecutor(len(items)) as pool:
        futures = [pool.submit(closing, together, item) for item in items]
    return [each.exception() or each.result() for each in futures]


def test_what_spans_several_tools_stays_exact_on_postgres(tools, upstream, monkeypatch):
    node, shop, inputs = tools
    ada = find_identity("ada")

    def submit(tool, key=None):
        return calls.call(ada, tool, inputs[tool], CallOptions(key))

    for turn in range(1, 6):
        keyed = all_at_once(lambda tool, key=str(turn): submit(tool, key), [*inputs])
        assert Counter(map(type, keyed)) == {Invocation: 1, Conflict: 2}

        monkeypatch.setitem(caps.CAPS, Role.AGENT, replace(caps.CAPS[Role.AGENT], pending=2 * turn))
        assert Counter(map(type, all_at_once(submit, [*inputs]))) == {Invocation: 1, TooMany: 2}
        monkeypatch.undo()

    for each in in_line():
        run(each.id)
    for limit in range(1, 6):
        budget = ["--sum", "1", "--limit", limit, "--per", "day"]
        node.bnw("rule", "add", "calls", "--on", shop.name, *budget)
        waiting = [submit(tool) for tool in inputs]
        all_at_once(run, [each.id for each in waiting])
        assert len(upstream.seen) == 10 + limit
        for each in Invocation.objects.filter(state="queued"):
            node.bnw("invoke", "cancel", each.id)
