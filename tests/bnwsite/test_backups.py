import errno
import json
import os
import shutil
import stat
import zipfile
from pathlib import Path
from unittest import mock

import pytest

from autopilot.crypto.keys import Keys
from tests.support.shop import ASK, Agent, payment, share_shop


@pytest.mark.parametrize("way", ["embedded", "postgres"])
def test_a_restore_repeats_no_call_that_ran_after_the_backup(make_node, upstream, tmp_path, way):
    node = make_node(way).start("--no-worker")
    shop = share_shop(node, upstream, *ASK)
    agent = Agent(node)
    queued = agent.submit(shop.pay, payment(1))
    backup = node.bnw("node", "backup", tmp_path)["file"]
    later = agent.submit(shop.pay, payment(2), key="later")
    assert node.refused("node", "restore", backup)["code"] == "already_running"
    node.stop()
    for each in (queued, later):
        assert node.bnw("provider", "run", each["id"])["state"] == "completed"

    restored = node.bnw("node", "restore", backup)
    node.bnw("provider", "policy", shop.pay, "--mode", "auto")
    node.start("--no-worker")

    assert restored["ended"] == 1
    assert agent.get(queued)["error"]["code"] == "effects_unknown"
    assert agent.post(shop.pay, payment(2), key="later").json()["error"]["code"] == "forgotten"
    assert agent.post(shop.pay, payment(3), key="new").status_code == 200
    node.stop()
    assert [seen.json["amount"] for seen in upstream.seen][:2] == [1, 2]
    assert {seen.json["amount"] for seen in upstream.seen[2:]} <= {3}
    assert (Path(restored["replaced"]) / "keys.json").exists()


def test_a_backup_brings_the_whole_node_to_a_new_home(make_node, upstream, tmp_path):
    old = make_node()
    shop = share_shop(old, upstream, "--mode", "auto")
    before = old.bnw("invoke", "call", shop.pay, "-", stdin=payment())
    backup = tmp_path / "node.zip"
    old.bnw("node", "backup", backup)
    token = old.bnw("node", "token")
    new = make_node(fresh=True)

    assert new.bnw("node", "restore", "-", stdin=backup.read_bytes())["replaced"] is None

    assert new.bnw("node", "token") == token
    assert new.bnw("invoke", "show", before["id"]) == before
    assert new.bnw("invoke", "call", shop.pay, "-", stdin=payment())["state"] == "completed"
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600


def test_a_damaged_database_is_named_and_can_be_restored_over(node, tmp_path):
    node.bnw("agent", "add", "kept")
    backup = node.bnw("node", "backup", tmp_path)["file"]
    node.reconnect()
    (node.home / "bnw.sqlite3").write_bytes(b"not a database" * 1000)

    assert node.refused("agent", "list")["code"] == "database_unavailable"
    assert "bnw node restore" in node.bnw("node", "status")["problems"][0]["message"]
    node.bnw("node", "restore", backup)
    assert [each["name"] for each in node.bnw("agent", "list")["agents"]] == ["kept"]


def with_manifest(**changes):
    return with_member("manifest.json", lambda old: json.dumps(json.loads(old) | changes))


def with_member(changed, change):
    def rewrite(path):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        members[changed] = change(members[changed])
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return rewrite


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (flip_a_byte, "damaged"),
        (Path.unlink, "No such file"),
        (with_manifest(version=2), "format version 2"),
        (with_manifest(database="PostgreSQL"), "BNW_DATABASE_URL"),
        (with_manifest(migrations=[["autopilot", "9999_later"]]), "newer BNW"),
        (with_member("database", lambda old: old[: len(old) // 2]), "damaged"),
        (with_member("keys.json", lambda _: Keys.generate().dump()), "not that of its keys"),
    ],
)
def test_a_backup_that_cannot_be_used_changes_nothing(node, tmp_path, spoil, complaint):
    backup = Path(node.bnw("node", "backup", tmp_path)["file"])
    node.bnw("agent", "add", "newer")
    spoil(backup)

    assert complaint in node.refused("node", "restore", backup)["message"]
    assert len(node.bnw("agent", "list")["agents"]) == 1


@pytest.mark.parametrize("way", ["embedded", "postgres"])
def test_a_restore_that_fails_early_or_late_leaves_the_node_working(make_node, tmp_path, way):
    node = make_node(way)
    backup = Path(node.bnw("node", "backup", tmp_path)["file"])
    node.bnw("agent", "add", "newer")

    with mock.patch("bnwsite.backups.settle_restore", side_effect=OSError(errno.ENOSPC, "")):
        assert f"not enough room in {node.home}" in node.refused("node", "restore", backup)["message"]
    with_member("keys.json", lambda _: Keys.generate().dump())(backup)
    assert "not that of its keys" in node.refused("node", "restore", backup)["message"]

    assert len(node.bnw("agent", "list")["agents"]) == 1
    assert not list(node.home.glob("replaced-*"))


def test_a_newer_pg_restore_can_load_into_an_older_server(make_node, tmp_path, monkeypatch):
    """It opens its script with a setting that the server lacks, as version 17 does for 15."""
    node, newer = make_node("postgres"), tmp_path / "pg_restore"
    backup = node.bnw("node", "backup", tmp_path)["file"]
    node.bnw("agent", "add", "newer")
    added = r"sed -i 's/^SET lock_timeout.*/SET later_timeout = 0;/' ${3#--file=}"
    newer.write_text(f'#!/bin/sh\n{shutil.which("pg_restore")} "$@" && {added}\n')
    newer.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)

    node.bnw("node", "restore", backup)

    assert node.bnw("agent", "list")["agents"] == []


def test_a_restore_keeps_what_budgets_have_counted_since(node, upstream, tmp_path):
    shop = share_shop(node, upstream, "--mode", "auto")
    node.bnw(
        "rule", "add", "all", "--on", shop.pay, "--sum", "input.body.amount", "--limit", "9", "--per", "day"
    )
    node.bnw("invoke", "call", shop.pay, "-", stdin=payment(2))
    backup = node.bnw("node", "backup", tmp_path)["file"]
    node.bnw("invoke", "call", shop.pay, "-", stdin=payment(5))

    for _ in range(2):
        node.bnw("node", "restore", backup)
        assert node.bnw("rule", "list")["rules"][0]["spent"] == 7


def test_a_backup_makes_nothing_in_the_home(node, tmp_path):
    before = node.home.stat().st_mtime_ns

    node.bnw("node", "backup", tmp_path)

    assert node.home.stat().st_mtime_ns == before


def test_a_node_stays_shut_until_an_interrupted_restore_is_run_again(node, upstream, tmp_path):
    shop = share_shop(node, upstream)
    queued = node.bnw("invoke", "call", shop.pay, "-", stdin=payment())
    backup = node.bnw("node", "backup", tmp_path)["file"]
    node.bnw("invoke", "call", shop.pay, "-", "--idempotency-key", "later", stdin=payment())

    with mock.patch("bnwsite.backups.settle_restore", side_effect=KeyboardInterrupt):
        assert node.run("node", "restore", backup).code == 130

    assert node.refused("provider", "run", queued["id"])["code"] == "restore_unfinished"
    assert node.bnw("node", "restore", backup)["ended"] == 1
    again = node.refused("invoke", "call", shop.pay, "-", "--idempotency-key", "later", stdin=payment())
    assert again["code"] == "forgotten"


def test_a_backup_is_not_written_over_another_file(node, tmp_path):
    target = tmp_path / "thesis.zip"
    target.write_text("mine")

    assert "--force" in node.refused("node", "backup", target)["message"]
    assert target.read_text() == "mine"
    assert "no folder" in node.refused("node", "backup", tmp_path / "missing" / "b.zip")["message"]
