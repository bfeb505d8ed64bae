"""Today's code is the older version here, and the newer one is the same with one more migration."""

import shutil
import sys

import psycopg
import pytest
from django.db import connections
from django.test import override_settings

from autopilot.runtime.workers import Workers
from tests.support import eventually
from tests.support.node import Node

LATER = {"bnwsite": "tests.released.later"}
NEWER_PROGRAM = f"from bnwsite import cli, settings; settings.MIGRATION_MODULES = {LATER}; cli.main()"


def newer():
    return override_settings(MIGRATION_MODULES=LATER)


def times_migrated(node):
    marks = node.home.with_name("migrated")
    return len(marks.read_text()) if marks.exists() else 0


def another_machine(node, home):
    home.mkdir(mode=0o700)
    shutil.copy(node.home / "keys.json", home)
    return Node(home, redis=node.redis, database_url=node.database_url)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("autopilot.migrating.CONNECTION_LINGERS_SECONDS", 0)
    monkeypatch.setattr("autopilot.migrating.WORKER_LINGERS_SECONDS", 0)


@pytest.mark.parametrize("command", ["provider list", "migrate"])
def test_nothing_migrates_under_a_node_on_this_home(served, command):
    with newer():
        ran = served.run(*command.split())

    assert (ran.code, times_migrated(served)) == (1, 0)
    assert f"a node (process {served.process.pid}, {served.url}). Stop the node" in ran.err


def test_nothing_migrates_under_a_node_on_another_machine(shared_nodes, tmp_path, impatient):
    first = shared_nodes("postgres")
    second = another_machine(first, tmp_path / "second")

    with newer():
        error = second.refused("provider", "list")

    assert (error["code"], times_migrated(second)) == ("older_node_running", 0)
    assert "a connection from 127.0.0.1" in error["message"]
    assert first.run("provider", "list").code == 0


def test_a_worker_without_a_connection_stops_an_upgrade_and_a_restore(make_node, tmp_path, impatient):
    node = make_node("postgres")
    backup = node.bnw("node", "backup", tmp_path)["file"]
    Workers(node.redis.url).announce_worker("elsewhere")

    with newer():
        assert "1 worker" in node.refused("node", "restore", backup)["message"]
        assert "1 worker" in node.refused("provider", "list")["message"]
        assert not list(node.home.glob("replaced-*"))
        node.redis.flush()
        node.bnw("node", "restore", backup)

    assert times_migrated(node) == 1


def test_of_several_machines_one_migrates_and_no_older_one_starts_meanwhile(make_node):
    first = make_node("postgres")
    second = another_machine(first, first.home.with_name("second"))
    make_node.callback(second.close)
    hold = first.home.with_name("hold")
    hold.touch()
    connections.close_all()
    first.program = second.program = [sys.executable, "-c", NEWER_PROGRAM]

    commands = [first.spawn("migrate"), second.spawn("node", "id")]
    eventually(lambda: times_migrated(first), 60)
    with psycopg.connect(first.database_url, autocommit=True) as watcher:
        eventually(lambda: watcher.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone(), 60)
        # The released version takes no lock, but does not start where it finds an unknown migration.
        assert watcher.execute("SELECT 1 FROM django_migrations WHERE app = 'bnw'").fetchone()
    hold.unlink()

    assert [each.wait(30) for each in commands] == [0, 0], first.log + second.log
    assert times_migrated(first) == 1


def test_an_older_version_refuses_a_migrated_database(node):
    with newer():
        node.bnw("node", "id")

    assert times_migrated(node) == 1
    assert node.refused("node", "id")["code"] == "too_new"
    assert "newer BNW" in node.run("migrate").err
