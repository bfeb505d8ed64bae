"""Deciding all the letters that fit a filter, such as those that an upgrade judges tighter."""

import json
from dataclasses import replace

import pytest

from rest_tools.documents import listing
from rwx import label_document
from tests.console.reader import Reader
from tests.rwx.support import api

SECRETS = {"parameters": [{"name": "include_secrets", "in": "query", "schema": {"type": "boolean"}}]}
PATHS = {
    "/flows/search": {"post": {"operationId": "searchFlows"}},
    "/logs/search": {"post": {"operationId": "searchLogs"}},
    "/blocks/search": {"post": {"operationId": "searchBlocks", **SECRETS}},
    "/pets": {"post": {"operationId": "createPet"}},
}


@pytest.fixture
def flows(node):
    hash = node.bnw("rest", "import", "-", stdin=json.dumps(api(paths=PATHS)))["hash"]
    terms = ("--allow-side-effects", "--mode", "ask", "--auto-up-to", "w")
    node.bnw("rest", "share", hash, "--all", "--name", "flows", "--server", "http://127.0.0.1:9", *terms)


def unasked(node):
    return {
        each["tool"]
        for each in node.bnw("provider", "list")["capabilities"]
        if each["effective_mode"] == "auto"
    }


def test_the_command_confirms_what_its_plan_showed_and_leaves_out_cautions(node, flows):
    command = ("rest", "label", "flows", "--doubtful", "--with-letter", "r", "--confirm")
    plan = node.bnw(*command, "--dry-run")
    assert ([each["tool"] for each in plan["left_out"]], unasked(node)) == (["flows_searchBlocks"], set())
    node.bnw(*command, "--plan", plan["plan"])
    assert unasked(node) == {"flows_searchFlows", "flows_searchLogs"}
    assert "include_secrets" in node.refused(*command)["message"]
    assert "give a filter" in node.refused("rest", "label", "flows", "--confirm")["message"]
    assert "give a filter" in node.refused("rest", "label", "flows", "--search", " ", "--confirm")["message"]


def test_the_plan_names_the_waiting_call_and_what_is_left_out(node, flows):
    waiting = node.bnw("invoke", "call", "flows_searchLogs")["id"]
    review = ("rest", "label", "flows", "--doubtful", "--with-letter", "r")
    assert "To confirm 2 together" in node.run(*review).err
    plan = node.run(*review, "--confirm", "--dry-run").out
    assert (waiting in plan, "include_secrets" in plan) == (True, True)

    letters = Reader().sign_in().get("/apis/flows/letters/?doubtful=on&with_letter=r")
    question = letters.press("Confirm 2 without a caution")
    assert (waiting[:12] in question, unasked(node)) == (True, set())
    assert "Left out 1 letter" in question.confirm()
    assert unasked(node) == {"flows_searchFlows", "flows_searchLogs"}


def test_a_new_edition_changes_no_tool_and_tells_the_owner(node, flows, monkeypatch):
    def judge(document):
        verdicts = label_document(document)
        turned = {"POST /logs/search": "x", "POST /pets": "r"}
        return verdicts | {key: replace(verdicts[key], letter=letter) for key, letter in turned.items()}

    def letters():
        return {each["tool"]: each["letter"] for each in node.bnw("provider", "list")["capabilities"]}

    before = letters()
    monkeypatch.setattr(listing, "label_document", judge)
    monkeypatch.setattr(listing, "EDITION", listing.EDITION + 1)
    owner = Reader().sign_in()
    assert "judges 1 tool of flows tighter" in owner.get("/")
    assert "bnw rest label flows --tighter" in node.run("rest", "list").err
    assert (node.bnw("rest", "list")["apis"][0]["judged_tighter"], letters()) == (1, before)

    owner.get("/apis/flows/letters/?tighter=on").press("Take the tighter letters").confirm()
    assert letters() == before | {"flows_searchLogs": "x"}
    assert "tighter" not in owner.get("/")
