"""Documents in several files and behind a token, in each door."""

import base64
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from autopilot.services.secrets import secret_value, stored_secret_names
from tests.console.reader import Reader
from tests.rwx.test_bundling import ref, zipped
from tests.support.upstream import Upstream

TOKEN = "made-up-token-0001"
LIMIT = {"name": "limit", "in": "query", "schema": {"type": "integer"}}
BEARER = ("--secret-env", "DOCS")


def notes(*parameters, **top):
    operation = {"operationId": "list", "parameters": list(map(ref, parameters))}
    return {"openapi": "3.0.3", "info": {"title": "Notes"}, "paths": {"/notes": {"get": operation}}, **top}


@pytest.fixture
def other():
    with Upstream(lambda _seen: (200, {"name": "page", "in": "query"})) as server:
        yield server


@pytest.fixture
def locked(node, upstream, other):
    """It sends those without the token to its sign-in page. One of its files is on another origin."""
    upstream.pages = {"/openapi.json": notes("limit.json", f"{other.url}/page.json"), "/limit.json": LIMIT}

    def answer(seen):
        if seen.path == "/login":
            return 200, b"<html>Sign in</html>"
        if TOKEN not in f"{seen.headers} {seen.target}":
            return 302, b"", {"Location": "/login"}
        return 200, upstream.pages.get(seen.path, {})

    upstream.answer = answer
    node.bnw("provider", "secret", "set", "DOCS", stdin=TOKEN)
    return f"{upstream.url}/openapi.json"


def test_files_beside_a_document_are_pinned_with_it(node, upstream, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/limit.json").write_text(json.dumps(LIMIT))
    (tmp_path / "api.json").write_text(json.dumps(notes("parts/limit.json")))
    first = node.bnw("rest", "import", tmp_path / "api.json")["hash"]
    node.bnw("rest", "share", first, "--all", "--server", upstream.url)

    (tmp_path / "parts/limit.json").write_text(json.dumps(LIMIT | {"name": "size"}))

    node.bnw("rest", "call", "notes_list", "-", stdin={"limit": 3})
    assert upstream.seen[-1].target == "/notes?limit=3"
    assert node.bnw("rest", "import", tmp_path / "api.json")["shared_tools"][0]["status"] == "changed"
    service = {"kind": "rest", "document": "api.json", "server": upstream.url, "tools": {"list": None}}
    (tmp_path / "bnw.yaml").write_text(json.dumps({"version": 1, "services": {"notes": service}}))
    node.bnw("node", "apply", tmp_path)
    assert node.bnw("rest", "call", "notes_list", "-", stdin={"size": 3})["status"] == 200


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (notes("limit.json"), "limit.json could not be read. The document came without its folder"),
        (notes("#/nothing"), "because the $ref #/nothing points at nothing"),
        (notes() | {"paths": {}}, "no operations"),
    ],
)
def test_an_import_with_nothing_to_share_says_why(node, tmp_path, monkeypatch, source, why):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "limit.json").write_text(json.dumps(LIMIT))
    ran = node.run("rest", "import", "-", stdin=source)
    assert (why in ran.err, "Next:" in ran.out + ran.err) == (True, False)
    form = Reader().sign_in().get("/provide/rest/")
    assert why in form.press("Read the document", source="paste", text=json.dumps(source))


def test_the_command_the_api_and_the_console_read_a_zip_alike(served):
    archive = zipped({"a.yaml": notes("limit.yaml"), "b.yaml": notes(), "limit.yaml": LIMIT}, "zipped/")
    listing = served.bnw("rest", "import", "-", "--main-file", "a.yaml", stdin=archive)
    assert listing["operations"][0]["shareable"]
    body = {"zip": base64.encodebytes(archive).decode(), "main_file": "a.yaml"}
    assert served.api().post("/rest/documents", json=body).json()["hash"] == listing["hash"]
    assert "Base64" in served.api().post("/rest/documents", json={"zip": "é"}).text
    form, upload = Reader().sign_in().get("/provide/rest/"), SimpleUploadedFile("spec.zip", archive)
    assert (
        listing["hash"][:16]
        in form.press("Read the document", source="file", file=upload, main_file="a.yaml").path
    )


def test_a_locked_document_says_how_to_give_its_token(node, locked):
    message = node.refused("rest", "import", locked)["message"]
    assert "redirects to the sign-in page" in message
    assert "--secret-env" in message
    node.bnw("provider", "secret", "set", "DOCS", stdin="made-up-and-wrong")
    assert "The key was sent" in node.refused("rest", "import", locked, *BEARER)["message"]
    assert node.refused("rest", "import", "-", *BEARER, stdin=notes())["code"] == "usage"


@pytest.mark.parametrize(
    "key",
    [
        BEARER,
        ("--auth", "api-key", "--api-key-name", "token", "--api-key-in", "query", *BEARER),
        ("--secret-header", "Private-Token=DOCS"),
    ],
)
def test_the_key_goes_to_the_documents_origin_alone(node, upstream, other, locked, key):
    upstream.pages["/openapi.json"]["info"]["title"] = f"Notes for {TOKEN}"
    assert other.url in node.bnw("rest", "import", locked, *key)["nothing_to_share"]
    assert other.seen == []

    listing = node.bnw("rest", "import", locked, *key, "--allow-ref-origin", other.url)

    assert (listing["nothing_to_share"], len(other.seen)) == (None, 1)
    assert TOKEN not in f"{other.seen} {listing}"


def test_a_redirect_to_another_origin_takes_no_key_along_then_or_later(node, upstream, other, locked):
    upstream.answer = lambda _seen: (302, b"", {"Location": f"{other.url}/openapi.json"})
    other.answer = lambda _seen: (200, notes())
    node.bnw("rest", "share", node.bnw("rest", "import", locked, *BEARER)["hash"], "--all")
    assert "has not changed" in Reader().sign_in().get("/apis/notes/document/").press(
        "Check for a new version"
    )
    assert (len(other.seen), TOKEN in str(other.seen)) == (2, False)


def test_a_new_version_is_fetched_as_the_first_was_also_on_another_node(
    node, make_node, upstream, other, locked, tmp_path
):
    rename = {"overlay": "1.0.0", "actions": [{"target": "$..operationId", "update": "all"}]}
    options = (*BEARER, "--allow-ref-origin", other.url, "--overlay", "-")
    node.bnw("rest", "share", node.bnw("rest", "import", locked, *options, stdin=rename)["hash"], "--all")
    node.bnw("node", "export", "-o", tmp_path / "first")
    setup = (tmp_path / "first/bnw.yaml").read_text()
    fresh = make_node()
    fresh.bnw("provider", "secret", "set", "DOCS", stdin=TOKEN)
    fresh.bnw("node", "apply", tmp_path / "first")
    fresh.bnw("node", "export", "-o", tmp_path / "second")
    assert ((tmp_path / "second/bnw.yaml").read_text(), TOKEN in setup) == (setup, False)

    versions = Reader().sign_in().get("/apis/notes/document/")
    assert "has not changed" in versions.press("Check for a new version")
    upstream.pages["/limit.json"] = LIMIT | {"required": True}
    assert "limit" in versions.press("Check for a new version").text.lower()

    moved = setup.replace(f"key_origin: {upstream.url}", f"key_origin: {other.url}")
    (tmp_path / "first/bnw.yaml").write_text(moved)
    (change,) = fresh.bnw("node", "apply", tmp_path / "first", "--dry-run")["changes"]
    assert (other.url in change["change"], change["loosens"]) == (True, True)


def test_the_console_stores_a_typed_token_once_it_has_worked(locked):
    form = Reader().sign_in().get("/provide/rest/")
    refused = form.press("Read the document", address=locked, secret="made-up-and-wrong")
    assert (refused.status, "made-up" in refused.html, stored_secret_names()) == (422, False, ["DOCS"])
    assert "is set already" in form.press("Read the document", address=locked, secret="x", secret_env="DOCS")
    assert "Notes" in form.press("Read the document", address=locked, secret=TOKEN)
    assert secret_value("DOCUMENT_SECRET") == TOKEN
