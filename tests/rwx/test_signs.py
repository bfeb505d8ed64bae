"""What arguments and prose add to an operation's verb, with the default engine."""

import pytest

from rwx import classify, label_document
from tests.rwx.support import api


def body(**properties):
    return {"requestBody": {"content": {"application/json": {"schema": {"properties": properties}}}}}


def query(name, **schema):
    return {"parameters": [{"name": name, "in": "query", "schema": schema}]}


def says(description):
    return {"description": description}


def items(**properties):
    return body(changes={"items": {"properties": properties}})


@pytest.mark.parametrize(
    ("call", "summary", "more", "expected"),
    [
        ("PUT /things/{id}/{verb}", "", {}, "x tight"),
        ("GET /things/{id}/{verb}", "", {}, "r loose"),
        ("POST /batch", "", {}, "x tight"),
        ("POST /files", "Modify files", items(op={"enum": ["update", "delete"]}), "x tight"),
        ("PATCH /pets/{id}", "Update a pet", items(op={"enum": ["add", "remove"]}, path={}), "w loose"),
        ("GET /events", "List events", query("action", enum=["create", "delete"]), "r settled"),
        ("GET /runners/registration-token", "Get a registration token", {}, "x tight"),
        ("GET /tokens", "List tokens", {}, "r settled"),
        ("GET /blocks/{id}", "Read a block", query("include_secrets"), "r loose"),
        ("GET /inbox", "Get the inbox", {"description": "Also marks them as read."}, "r loose"),
        ("GET /tickets/{id}/close", "", {}, "x tight"),
        ("PATCH /users/{name}", "Edit a user", body(email={}, admin={}), "x tight"),
        ("PATCH /repos/{id}/hooks/git/{name}", "Edit a Git hook in a repository", {}, "x tight"),
        ("PATCH /connections/{id}", "Update a connection", body(host={}, password={}), "x tight"),
        ("POST /me/tfa/disable", "Disable 2FA", {}, "x tight"),
        ("PATCH /pools", "Bulk pools", {"description": "Bulk create, update, and delete pools."}, "x tight"),
        ("PUT /pools/{id}", "Update a pool, and keep it safe from a delete", {}, "w loose"),
        ("POST /pipelines/{id}/stop", "Stop a pipeline", {}, "x tight"),
        ("POST /servers/{id}/stop", "Stop a server", {}, "w loose"),
        ("POST /task_runs/history", "Task Run History", {"description": "Query for run history."}, "r loose"),
        ("GET /wallets", "List wallets", says("If none exists one will be created."), "r loose"),
        ("GET /inbox", "Get the inbox", says("Each message is then marked as read."), "r loose"),
        ("GET /codes/{id}", "Get a code", says("Once you read it, it gets deleted."), "r loose"),
        ("GET /issues", "List issues that will be closed on merge", {}, "r settled"),
        ("GET /jobs", "List jobs", says("When a job is created, it has no log."), "r settled"),
        ("GET /teams", "List teams", says("This route is deprecated and will be removed."), "r settled"),
        ("GET /sites", "Gets deleted sites", {}, "r settled"),
        ("POST /core/limit", "Get or update the limit", {}, "w loose"),
        ("PUT /settings", "Create or update run settings", {}, "w loose"),
        ("PUT /pets/{id}/tags", "Add or remove tags", {}, "w loose"),
        ("PATCH /connectors/{id}", "Update a connector", body(name={}, url={}), "x tight"),
        ("PATCH /bookmarks/{id}", "Update a bookmark", body(name={}, url={}), "w loose"),
        ("POST /backups/disable", "Disable backups", says("Stops them and deletes old ones."), "x tight"),
        ("PUT /notes/{id}", "Update a note", says("This cannot be undone."), "x tight"),
        ("POST /pets/{id}/farewell", "", says("This endpoint enables users to erase a pet."), "x tight"),
        ("PUT /settings/oidc", "Update the OIDC configuration", {}, "x tight"),
        ("PUT /carriers/{id}/add_funds", "Add funds to a carrier", {}, "x tight"),
        ("POST /sources/discover_schema", "Discover the schema of a source", {}, "r loose"),
    ],
)
def test_the_letter_and_its_marker(call, summary, more, expected):
    method, path = call.split()
    [verdict] = label_document(api(paths={path: {method.lower(): {"summary": summary, **more}}})).values()
    assert f"{verdict.letter} {verdict.marker}" == expected


@pytest.mark.parametrize(
    ("method", "path", "summary", "letter", "word"),
    [
        ("GET", "/events/prices", "Subscribe to price events (SSE)", "r", "subscribe"),
        ("POST", "/rules", "Create or run a rule", "x", "run"),
        ("POST", "/kernels/{id}/interrupt", "", "x", "interrupt"),
        ("POST", "/servers/{id}/poweroff", "", "w", "poweroff"),
    ],
)
def test_the_rules_need_no_model_for_these(method, path, summary, letter, word):
    verdict = classify({"method": method, "path": path, "summary": summary})
    assert verdict.letter == letter
    assert f'"{word}"' in verdict.reason
