"""What arguments and prose add to an operation's verb, with the default engine."""

import pytest

from rwx import label_document
from tests.rwx.support import api


def body(**properties):
    return {"requestBody": {"content": {"application/json": {"schema": {"properties": properties}}}}}


def query(name, **schema):
    return {"parameters": [{"name": name, "in": "query", "schema": schema}]}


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
    ],
)
def test_the_letter_and_its_marker(call, summary, more, expected):
    method, path = call.split()
    [verdict] = label_document(api(paths={path: {method.lower(): {"summary": summary, **more}}})).values()
    assert f"{verdict.letter} {verdict.marker}" == expected
