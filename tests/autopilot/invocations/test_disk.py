"""Caps on what is stored, retention, and the archive."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client
from django.test.utils import CaptureQueriesContext

from autopilot import calls
from autopilot.errors import BnwError
from autopilot.invocations.line import in_line
from autopilot.invocations.payloads import error_of
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.retention import purge
from autopilot.invocations.running import run
from autopilot.models import Invocation, UsedKey
from autopilot.people.identities import find_identity
from tests.autopilot.peers.test_two_nodes import introduce
from tests.console.reader import Reader
from tests.support.shop import AUTO, payment, share_shop

MIB = 1 << 20


@pytest.fixture
def shop(node, upstream):
    upstream.answer = lambda _: (200, {})
    for name in ("ada", "bob"):
        node.bnw("agent", "add", name)
    return share_shop(node, upstream, *AUTO)


@pytest.fixture
def small_disk(node, monkeypatch):
    """Makes the home seem to be alone on a disk of that size. Returns all that was ever seen to be free."""

    def of_size(size):
        def usage(_path):
            seen.append(size - sum(each.stat().st_size for each in node.home.rglob("*")))
            return SimpleNamespace(free=seen[-1])

        seen = []
        monkeypatch.setattr(shutil, "disk_usage", usage)
        monkeypatch.setattr("autopilot.invocations.shares._LOOK_SECONDS", 0)
        return seen

    return of_size


def call(tool, tool_input, by="ada", **options):
    """The call once it has run, if it may; or the code that it was turned away with."""
    try:
        made = calls.call(find_identity(by), tool, tool_input, CallOptions(**options))
    except BnwError as error:
        return error.code
    for each in in_line():
        run(each.id)
    return Invocation.objects.get(id=made.id)


def let_pass(**time):
    times = ("created_at", "started_at", "finished_at")
    Invocation.objects.update(**{name: F(name) - timedelta(**time) for name in times})


def archive_all(node):
    node.bnw("node", "retention", "0")
    return node.bnw("node", "archive", "0")["archived"]


def test_a_large_refused_input_is_not_kept_and_its_receipt_verifies(node, shop):
    small, large = (call(shop.pay, payment(0, "x" * size)) for size in (10, MIB))

    assert (small.has_input, bytes(large.sealed_input)) == (True, b"")
    assert "amount" in error_of(large)["message"]
    receipt = node.bnw("invoke", "receipt", large.id)
    assert (receipt["input"], node.bnw("invoke", "verify", "-", stdin=receipt)["valid"]) == (None, True)
    assert "amount" in Reader().sign_in().get(f"/invocations/{large.id}/")


def test_refusals_and_pending_bytes_are_capped_for_each_requester(node, shop, monkeypatch):
    monkeypatch.setattr("autopilot.invocations.caps.REFUSALS_PER_HOUR", 2)
    monkeypatch.setattr("autopilot.invocations.caps.PENDING_BYTES", 3000)
    assert [call(shop.pay, payment(0)) for _ in range(3)][2] == "too_many"
    assert call(shop.pay, payment(0), "bob").state == "rejected"
    assert call(shop.pay, payment(1)).state == "completed"

    node.bnw("provider", "policy", shop.pay, "--mode", "ask")
    assert [call(shop.pay, payment(1, "x" * 2000)) for _ in range(3)][2] == "too_many_pending"
    assert call(shop.pay, payment(1), "bob").state == "queued"


def test_one_requester_cannot_fill_the_disk_and_retention_gives_it_back(node, shop, small_disk):
    seen = small_disk(20 * MIB)

    ends = [call(shop.pay, payment(1, "x" * 300_000)) for _ in range(40)]

    assert ends[-1] == "disk_share"
    assert call(shop.pay, payment(), "bob").state == "completed"
    seen = small_disk(20 * MIB - seen[-1] + MIB // 2)
    assert node.bnw("node", "retention", "0")["purged"] > 15
    assert min(seen) > 0
    assert (node.home / "bnw.sqlite3").stat().st_size < MIB
    assert call(shop.pay, payment()).state == "completed"


def test_one_service_cannot_fill_the_disk_through_many_requesters(node, shop, upstream, small_disk):
    other = share_shop(node, upstream, *AUTO)
    upstream.answer = lambda _: (200, bytes(MIB), {"Content-Type": "application/zip"})
    small_disk(20 * MIB)

    ends = [call(shop.read, {"id": "1"}, by) for by in ("ada", "bob") * 6]

    assert ends[-2:] == ["disk_share"] * 2
    assert call(other.read, {"id": "1"}).state == "completed"


def test_the_retention_command_makes_a_released_database_shrink(node, shop):
    call(shop.pay, payment(1, "x" * 4 * MIB))
    node.reconnect()
    with closing(sqlite3.connect(node.home / "bnw.sqlite3")) as database:
        database.executescript("PRAGMA auto_vacuum=NONE; VACUUM")

    node.bnw("node", "retention", "0")
    call(shop.pay, payment(1, "x" * 4 * MIB))
    purge()

    assert sum(each.stat().st_size for each in node.home.glob("bnw.sqlite3*")) < MIB


def test_a_round_finds_its_calls_by_index(node, shop):
    archive_all(node)
    with CaptureQueriesContext(connection) as queries:
        purge()

    reads = [each["sql"] for each in queries if 'FROM "autopilot_invocation"' in each["sql"]]
    plans = [str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()) for sql in reads]
    assert len(plans) == 5
    assert all("finished_at<?" in plan and "TEMP" not in plan for plan in plans), plans


def test_an_archived_call_verifies_and_its_key_is_kept_for_ninety_days(node, shop, upstream, tmp_path):
    paid, _refused = call(shop.pay, payment(), idempotency_key="once"), call(shop.pay, payment(0))
    receipt = node.bnw("invoke", "receipt", paid.id, "--without-payloads")
    let_pass(hours=2)

    assert (archive_all(node), Invocation.objects.count()) == (2, 0)

    assert node.bnw("node", "archive", "--find", paid.id) == receipt
    assert node.refused("node", "archive", "--find", "0" * 32)["code"] == "unknown_invocation"
    backup = node.bnw("node", "backup", tmp_path)["file"]
    shutil.rmtree(node.home / "files")
    node.bnw("node", "restore", backup)
    assert node.bnw("node", "archive", "--verify") == {"valid": True, "files": 1, "calls": 2}
    for days, is_kept in ((89, True), (2, False)):
        UsedKey.objects.update(at=F("at") - timedelta(days=days))
        purge()
        assert (call(shop.pay, payment(), idempotency_key="once") == "forgotten") == is_kept
    assert len(upstream.seen) == 2


def test_an_altered_or_cut_archive_does_not_verify(node, shop):
    call(shop.pay, payment()), call(shop.pay, payment(0))
    let_pass(hours=2)
    archive_all(node)
    [path] = node.home.rglob("*.jsonl.gz")
    whole = path.read_bytes()
    head, first, second = map(json.loads, gzip.decompress(whole).splitlines())
    forged = first | {"receipt": first["receipt"] | {"result": second["receipt"]["result"]}}

    for lines in ([head, first], [head, forged, second], [head | {"version": 2}, first, second], None):
        path.write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()) if lines else whole[:-20])
        assert path.name in node.refused("node", "archive", "--verify")["message"]


def test_a_crash_between_the_file_and_the_rows_loses_and_doubles_nothing(node, shop):
    call(shop.pay, payment())
    let_pass(hours=2)
    node.bnw("node", "retention", "0")
    with mock.patch("autopilot.invocations.restoring.remember_archived", side_effect=KeyboardInterrupt):
        assert node.run("node", "archive", "0").code == 130

    assert purge() == (0, 1)
    assert node.bnw("node", "archive", "--verify")["calls"] == 1


def test_archiving_keeps_what_limits_joins_and_budgets_count(node, shop):
    node.bnw("provider", "policy", shop.read, "--max-per-hour", "1")
    node.bnw("rule", "add", "daily", "--on", shop.pay, "--sum", "1", "--limit", "1", "--per", "day")
    undelivered = call(shop.read, {"id": "1"}, joinable=True)
    call(shop.pay, payment())
    let_pass(hours=2)
    call(shop.read, {"id": "2"})

    assert archive_all(node) == 1

    assert call(shop.read, {"id": "1"}, joinable=True).id == undelivered.id
    assert call(shop.read, {"id": "3"}).waiting_for == "hourly_limit"
    assert call(shop.pay, payment()).waiting_for == "provider"


def test_another_node_is_never_told_that_an_archived_call_did_not_run(make_node, node, upstream):
    provider = make_node().start()
    shop = share_shop(provider, upstream, "--mode", "ask", "--access", "contacts")
    introduce(provider, node)
    asked = node.bnw("invoke", "call", shop.pay, "-", "--node", "shop", "--wait", "0", stdin=payment())
    provider.bnw("provider", "run", asked["id"])
    Invocation.objects.update(finished_at=F("finished_at") - timedelta(hours=2))
    assert archive_all(provider) == provider.bnw("node", "archive", "--verify")["calls"] == 1
    node.use()
    Invocation.objects.update(state="waiting", waiting_for="delivery")  # As if no answer had come.

    assert node.bnw("invoke", "show", asked["id"])["error"]["code"] == "effects_unknown"

    let_pass(hours=2)
    assert archive_all(node) == 1
    assert node.bnw("node", "archive", "--find", asked["id"])["receipt"] is None


def test_the_periods_are_in_every_door(node, tmp_path):
    assert "holds no contents" in node.refused("node", "archive", "30")["message"]
    asking = Reader().sign_in().get("/settings/").press("Save days", days="7", archive_days="30")
    asking.press("Erase older ones")
    node.bnw("node", "export", "-o", tmp_path)
    assert "node:\n  retention_days: 7\n  archive_days: 30\n" in (tmp_path / "bnw.yaml").read_text()
    headers = {"host": "localhost", "authorization": f"Bearer {node.bnw('node', 'token')['token']}"}
    changed = Client().patch("/api/v1/node", {"archive_days": None}, "application/json", headers=headers)
    assert (changed.json()["retention_days"], changed.json()["archive_days"]) == (7, None)

    assert node.bnw("node", "apply", tmp_path / "bnw.yaml")["changes"] == [
        {"subject": "The node", "change": "keeps records for 30 days", "loosens": True, "tools": []}
    ]
    assert node.bnw("node", "archive")["days"] == 30
    assert node.bnw("node", "apply", tmp_path / "bnw.yaml")["changes"] == []
