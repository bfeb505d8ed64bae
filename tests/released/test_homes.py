"""What the released version stored, opened with today's code. make.py says how it was made."""

import json
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.test import Client

from rwx import label_document
from tests.console.reader import Reader
from tests.released.servers import SECRETS, Servers
from tests.support.shop import payment

MADE = Path(__file__).with_name("made")
PROSE = {"needs", "problem"}


def facts_of(kind):
    return json.loads((MADE / f"{kind}.json").read_text())


def lost(then, now, place=""):
    """Where today's answer no longer says what the released one said. It may say more."""
    if isinstance(then, dict) and isinstance(now, dict):
        kept = {name: now.get(name, "(gone)") for name in then.keys() - PROSE}
        return [each for name in kept for each in lost(then[name], kept[name], f"{place}.{name}")]
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return [each for pair in zip(then, now, strict=True) for each in lost(*pair, f"{place}[]")]
    return [] if then == now else [f"{place}: {then!r} is now {now!r}"]


class Released:
    def __init__(self, node, kind):
        self.node, self.facts = node, facts_of(kind)
        self.answers = {command: node.bnw(*command.split()) for command in self.facts["answers"]}

    def submit(self, agent, tool, tool_input, **headers):
        self.node.use()
        headers |= {"host": "localhost", "authorization": f"Bearer {self.facts['tokens'][agent]}"}
        body = {"capability": tool, "input": tool_input}
        return Client().post("/api/v1/invocations", body, "application/json", headers=headers).json()

    def call(self, tool, tool_input, *flags):
        return self.node.bnw("invoke", "call", tool, "-", *flags, stdin=tool_input)

    def revisions(self):
        tools = self.node.bnw("provider", "list")["capabilities"]
        return {each["tool"]: (each["id"], each["revision"], each["letter"]) for each in tools}


def unpacked(make_node, name):
    node = make_node(fresh=True)
    node.home.mkdir(mode=0o700)
    with zipfile.ZipFile(MADE / name) as archive:
        archive.extractall(node.home)
    for path in node.home.iterdir():
        path.chmod(0o600)
    return node


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def released(request, new_factory):
    """The files and the database are put in place as they were, with none of today's code."""
    with new_factory() as make_node:
        on_postgres = request.param == "postgres"
        node = unpacked(make_node, "postgres-backup.zip" if on_postgres else "sqlite-home.zip")
        if on_postgres:
            server = request.getfixturevalue("postgres")
            node.database_url = server.new_database()
            load = [server.programs / "pg_restore", "--no-owner", "-d", node.database_url]
            subprocess.run([*load, node.home / "database"], check=True)
        yield Released(node, request.param)


@pytest.fixture
def servers():
    with Servers() as running:
        yield running


def test_every_listing_says_what_it_said(released):
    then, now = released.facts["answers"], released.answers
    audit = "node audit --limit 100"
    now[audit]["entries"] = now[audit]["entries"][-len(then[audit]["entries"]) :]  # An upgrade may add some.

    assert lost(then, now) == []


def test_rest_tools_send_their_keys_and_fixed_values(released, servers):
    for tool, tool_input in (
        ("shop_getItem", {"id": "7"}),
        ("forge_listIssues", {}),
        ("forge_checkIssues", {}),
    ):
        assert released.call(tool, tool_input)["output"]["status"] == 200

    shop, *forge = servers.seen
    assert (shop.path, shop.headers["authorization"]) == ("/items/7", f"Bearer {SECRETS['SHOP_KEY']}")
    assert [seen.method for seen in forge] == ["GET", "POST"]
    for seen in forge:
        assert (seen.path, seen.headers["x-api-key"]) == ("/repos/acme/issues", "plain-key-93b1")
        assert dict(seen.query) == {"state": "open", "key": SECRETS["FORGE_KEY"]}
    assert released.call("forge_listIssues", {"owner": "other"})["error"]["code"] == "invalid_input"


def test_the_sign_in_goes_on_by_its_refresh_token(released, servers):
    assert released.call("notes_listNotes", {})["output"]["status"] == 200

    refresh, call = servers.seen
    assert b"refresh_token=first-refresh" in refresh.body
    assert refresh.headers["authorization"] == "Basic Y2xpZW50Om5vdGVzLXNlY3JldC01MWMw"
    assert call.headers["authorization"] == "Bearer second-access"


def test_the_mcp_server_and_the_model_answer(released, servers):
    assert released.call("box_read", {})["output"]["content"][0]["text"] == "Done."
    assert {(seen.headers["authorization"], seen.headers["x-team"]) for seen in servers.seen} == {
        (f"Bearer {SECRETS['BOX_KEY']}", "blue")
    }

    question = {"messages": [{"role": "user", "content": "The capital of France?"}]}
    assert released.call("tiny_chat", question)["output"]["content"] == "Paris."
    asked = servers.seen[-1]
    assert (asked.json["model"], asked.json["max_tokens"]) == ("tiny", 77)
    assert asked.headers["authorization"] == f"Bearer {SECRETS['MODEL_KEY']}"


@pytest.mark.parametrize(
    ("agent", "tool", "tool_input", "waits_for"),
    [
        ("clerk", "shop_getItem", {"id": "1"}, "slot"),
        ("intern", "shop_getItem", {"id": "1"}, "provider"),  # Granted with --ask.
        ("barred", "shop_getItem", {"id": "1"}, "barred"),
        ("barred", "shop_sendPayment", payment(), "barred"),
        ("barred", "forge_listIssues", {}, "slot"),
        ("limited", "forge_listIssues", {}, "barred"),
        ("limited", "forge_checkIssues", {}, "slot"),  # Corrected from x to r.
        ("limited", "forge_getExport", {}, "provider"),  # Corrected from r to x.
        ("clerk", "box_erase", {}, "provider"),
    ],
)
def test_agents_meet_the_same_terms(released, agent, tool, tool_input, waits_for):
    submitted = released.submit(agent, tool, tool_input)
    released.node.run("provider", "decline", submitted["id"])

    assert (submitted["waiting_for"] or submitted["error_code"]) == waits_for


def test_the_waiting_call_can_be_approved(released, servers):
    waiting, rent = released.facts["calls"]["waiting"], payment(7, "Zoë's rent")
    assert (
        released.submit("clerk", "shop_sendPayment", rent, idempotency_key="still-waiting")["id"] == waiting
    )

    assert released.node.bnw("provider", "run", waiting, "--revision", 1)["state"] == "completed"

    assert [seen.json for seen in servers.seen] == [rent["body"]]
    receipt = released.node.bnw("invoke", "receipt", waiting)
    assert released.node.run("invoke", "verify", "-", stdin=receipt).code == 0


def test_old_idempotency_keys_run_nothing_again(released, servers):
    calls = released.facts["calls"]

    again = released.submit("clerk", "shop_sendPayment", payment(5), idempotency_key="paid-once")
    other = released.submit("clerk", "shop_sendPayment", payment(50), idempotency_key="paid-once")

    assert (again["id"], again["state"]) == (calls["paid"], "completed")
    assert other["error"]["code"] == "idempotency_conflict"
    assert released.call("box_read", {}, "--idempotency-key", "mcp")["id"] == calls["mcp"]
    assert servers.seen == []


def test_sharing_again_with_the_same_settings_revises_nothing(released, servers):
    before = released.revisions()

    for command in released.facts["shares"]:
        released.node.bnw(*command.split())

    assert released.revisions() == before


def test_old_calls_give_the_same_receipts(released):
    for name, receipt in released.facts["receipts"].items():
        now = released.node.bnw("invoke", "receipt", released.facts["calls"][name])
        assert (
            lost(receipt | {"provider": None, "requester": None}, now | {"provider": None, "requester": None})
            == []
        )


def test_released_receipts_verify_on_any_node(node):
    receipts = facts_of("sqlite")["receipts"]

    for receipt in receipts.values():
        assert node.run("invoke", "verify", "-", stdin=receipt).code == 0
    forged = receipts["paid"] | {"result": receipts["read"]["result"]}
    assert node.run("invoke", "verify", "-", stdin=forged).code == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_released_backup_restores(make_node, servers, kind):
    node = make_node("embedded" if kind == "sqlite" else kind, fresh=True)

    assert node.bnw("node", "restore", MADE / f"{kind}-backup.zip")["ended"] == 1

    restored = Released(node, kind)
    waiting = f"invoke show {restored.facts['calls']['waiting']}"
    changed = (waiting, "provider queue", "node audit --limit 100")
    kept = {command: each for command, each in restored.facts["answers"].items() if command not in changed}
    assert lost(kept, restored.answers) == []
    assert restored.answers[waiting]["error"]["code"] == "effects_unknown"
    assert node.bnw("rest", "call", "notes_listNotes")["status"] == 200


def test_an_upgrade_that_judges_tighter_says_so_and_changes_no_tool(make_node, monkeypatch):
    def all_x(document):
        return {
            key: replace(each, letter="x", marker="tight") for key, each in label_document(document).items()
        }

    monkeypatch.setattr("rest_tools.documents.listing.label_document", all_x)
    node = make_node("embedded", fresh=True)
    node.bnw("node", "restore", MADE / "sqlite-backup.zip")
    restored = Released(node, "sqlite")
    before = restored.revisions()

    def told(api):
        return {each["tool"] for each in node.bnw("rest", "label", api, "--tighter")["operations"]}

    assert told("shop") == {"shop_getItem", "shop_renameItem"}
    node.bnw(*restored.facts["shares"][0].split())
    assert (restored.revisions(), before["shop_getItem"][2]) == (before, "r")

    node.bnw("rest", "label", "shop", "getItem", "--confirm")
    node.bnw("rest", "label", "shop", "--tighter", "--unset")
    now = restored.revisions()
    assert (now["shop_getItem"][2], now["shop_renameItem"][2], told("shop")) == ("r", "x", set())


def test_it_is_a_node_of_one_person_on_which_no_others_show(released):
    [person] = released.node.bnw("person", "list")["people"]
    assert (person["name"], person["role"]) == ("owner", "owner")
    assert set(person["agents"]) == {each["name"] for each in released.answers["agent list"]["agents"]}
    token = released.facts["answers"]["node token"]["token"]
    me = Client().get("/api/v1/me", headers={"host": "localhost", "authorization": f"Bearer {token}"})
    assert me.json()["id"] == person["id"]
    assert 'name="name"' not in Reader().get("/sign-in/").html
    assert "/people/" not in Reader().sign_in().get("/").html


def test_the_owners_password_signs_in_before_and_after_a_second_person(make_node):
    """The homes have no password, so this adds the row that the release writes, with a quicker hash."""
    node, password = unpacked(make_node, "sqlite-home.zip"), "a long way round"
    with closing(sqlite3.connect(node.home / "bnw.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO auth_user (username, password, is_superuser, is_staff, is_active, first_name, "
            "last_name, email, date_joined) VALUES ('owner', ?, 1, 1, 1, '', '', '', '2026-01-01 00:00:00')",
            [PBKDF2PasswordHasher().encode(password, "salt", iterations=1000)],
        )
    node.bnw("person", "list")
    assert Reader().get("/sign-in/?next=/secrets/").press("Sign in", password=password).path == "/secrets/"
    node.bnw("person", "add", "ann")
    assert Reader().get("/sign-in/").press("Sign in", name="owner", password=password).path == "/"
