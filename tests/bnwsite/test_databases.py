"""A database that is not the one the home knows, and PostgreSQL behind PgBouncer."""

import shutil
import subprocess
from unittest import mock

import pytest
from django.conf import settings

from autopilot.invocations.retention import purge
from tests.support import eventually, free_port
from tests.support.node import Node
from tests.support.services import listens
from tests.support.shop import ASK, AUTO, payment, share_shop


def put_database(node, content):
    node.reconnect()
    (node.home / "bnw.sqlite3").write_bytes(content)


def database_of(node):
    node.reconnect()
    return (node.home / "bnw.sqlite3").read_bytes()


def test_an_emptied_or_swapped_database_is_refused_and_not_backed_up(make_node, tmp_path):
    other, node = database_of(make_node()), make_node()

    for content, code in ((b"", "wrong_database"), (other, "wrong_keys")):
        put_database(node, content)
        assert node.refused("agent", "list")["code"] == code
        assert node.run("migrate").code == 1
        assert node.refused("node", "backup", tmp_path)["code"] == "wrong_database"
    assert node.refused("node", "adopt")["code"] == "wrong_keys"


def test_old_keys_with_an_empty_postgresql_are_refused(node, postgres):
    node.database_url = postgres.new_database()

    assert "the database is empty" in node.refused("node", "id")["message"]


def test_an_older_copy_is_refused_until_it_is_adopted(node, upstream):
    shop = share_shop(node, upstream, *ASK)
    waiting = node.bnw("invoke", "call", shop.pay, "-", stdin=payment())
    older = database_of(node)
    purge()
    assert "nothing to adopt" in node.refused("node", "adopt")["message"]
    put_database(node, older)

    assert "older copy" in node.refused("provider", "run", waiting["id"])["message"]
    assert node.bnw("node", "adopt") == {"ended": 1}
    assert node.bnw("invoke", "show", waiting["id"])["error"]["code"] == "effects_unknown"


def test_a_first_start_that_stopped_after_making_keys_goes_on(make_node):
    with (
        mock.patch("autopilot.startup.sign_card", side_effect=KeyboardInterrupt),
        pytest.raises(AssertionError),
    ):
        make_node()

    node = Node(settings.BNW_HOME)
    assert (node.home / "keys.json").exists()
    assert node.bnw("node", "id")["id"]
    put_database(node, b"")
    assert node.refused("node", "id")["code"] == "wrong_database"


@pytest.fixture
def bouncer(postgres):
    """Starts PgBouncer in a mode, and gives the address of a database through it."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port, started = free_port(), []

    def url(mode, database_url):
        config = postgres.folder / f"pgbouncer-{port}.ini"
        config.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=bnw\n"
            f"[pgbouncer]\npool_mode = {mode}\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        )
        started.append(subprocess.Popen([program, "-q", config], user=postgres.user))
        eventually(lambda: listens(port))
        return database_url.replace(f":{postgres.port}/", f":{port}/")

    yield url
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_a_node_starts_and_calls_through_pgbouncer(postgres, bouncer, upstream, tmp_path, mode):
    node = Node(tmp_path / "home", database_url=bouncer(mode, postgres.new_database()))
    shop = share_shop(node, upstream, *AUTO)

    assert node.bnw("invoke", "call", shop.pay, "-", stdin=payment())["state"] == "completed"
    assert node.bnw("node", "retention", "0")["purged"] == 1
    backup = node.run("node", "backup", tmp_path)
    assert (backup.code, "transaction mode" in backup.err) == ((0, False) if mode == "session" else (1, True))
    node.close()
