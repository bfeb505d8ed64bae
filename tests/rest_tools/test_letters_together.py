"""Confirming all the letters that fit a filter."""

import json

import pytest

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
