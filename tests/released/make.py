"""Makes all that is in made/, with the released code. Every key in there is a throwaway.

    mkdir ../released && git archive b89a2e2 | tar -x -C ../released
    PYTHONPATH=../released .venv/bin/python tests/released/make.py [listing]

With `listing`, it writes only interface.txt. The homes need PostgreSQL. One thing differs from the release:
requests and audiences' grants may last a century, so that none expires before a test opens it.
"""

import hashlib
import json
import sys
import tempfile
import zipfile
from datetime import timedelta
from pathlib import Path
from unittest import mock

import httpx
from interface import interface
from servers import SECRETS, URL, Servers

import tests.conftest  # Sets Django up.
from tests.support.node import Node
from tests.support.services import Postgres
from tests.support.shop import DOCUMENT as SHOP
from tests.support.shop import payment

MADE = Path(__file__).with_name("made")
CENTURY = timedelta(days=36_500)


def operation(name, summary, **more):
    return {"operationId": name, "summary": summary, "responses": {"200": {"description": "ok"}}, **more}


def parameter(name, place):
    return {"name": name, "in": place, "required": place == "path", "schema": {"type": "string"}}


FORGE = {
    "openapi": "3.0.3",
    "info": {"title": "Forge", "version": "1"},
    "paths": {
        "/repos/{owner}/issues": {
            "parameters": [parameter("owner", "path"), parameter("state", "query")],
            "get": operation("listIssues", "List issues"),
            "post": operation("checkIssues", "Send issues to be checked"),
        },
        "/repos/{owner}/export": {
            "parameters": [parameter("owner", "path"), parameter("state", "query")],
            "get": operation("getExport", "Get an export"),
        },
    },
}
FLOW = {"authorizationUrl": "/oauth/authorize", "tokenUrl": "/oauth/token", "scopes": {"notes": ""}}
NOTES = {
    "openapi": "3.0.3",
    "info": {"title": "Notes", "version": "1"},
    "paths": {"/notes": {"get": operation("listNotes", "List notes", security=[{"code": ["notes"]}])}},
    "components": {"securitySchemes": {"code": {"type": "oauth2", "flows": {"authorizationCode": FLOW}}}},
}


def share(node):
    """Returns the commands that shared."""
    for name, value in SECRETS.items():
        node.bnw("provider", "secret", "set", name, stdin=value)
    shop, forge, notes = (
        node.bnw("rest", "import", "-", stdin=each)["hash"] for each in (SHOP, FORGE, NOTES)
    )
    rest = f"--all --server {URL} --allow-side-effects --access account"
    commands = [
        f"rest share {shop} {rest} --name shop --auth bearer --secret-env SHOP_KEY --mode ask --auto-up-to r"
        " --max-per-hour 50 --timeout 20",
        f"rest share {forge} {rest} --name forge --fix owner=acme --fix state=open --pass-header link"
        " --header X-Api-Key=plain-key-93b1 --secret-query key=FORGE_KEY --mode ask --auto-up-to r",
        f"rest share {notes} {rest} --name notes --auth oauth --client-id client"
        " --client-secret-env NOTES_SECRET --mode auto",
        f"provider add-mcp box --url {URL}/mcp --secret-env BOX_KEY --header X-Team=blue --tool read=r erase"
        " --mode ask --auto-up-to r --access account",
        f"provider add-model tiny --url {URL}/v1 --model tiny --secret-env MODEL_KEY --max-tokens 77"
        " --mode auto --access contacts",
    ]
    for command in commands:
        node.bnw(*command.split())
    node.bnw("rest", "label", "forge", "getExport", "--set", "x")
    node.bnw("rest", "label", "forge", "checkIssues", "--set", "r")
    return commands


def sign_in(node):
    from rest_tools.oauth.sign_in import begin_sign_in, finish_sign_in

    from rest_tools.apis import find_tools

    begun = begin_sign_in(find_tools("notes"), f"{URL}/callback")
    finish_sign_in(httpx.get(begun.url, trust_env=False).headers["location"], by="command line")


def grant(node, friend):
    """Returns the agents' tokens."""
    names = ("clerk", "intern", "barred", "limited")
    tokens = {name: node.bnw("agent", "add", name)["token"] for name in names}
    node.bnw("contact", "add", friend.bnw("node", "id")["card"], "--name", "friend")
    for command in (
        "grant shop clerk",
        "grant shop_getItem friend",
        "grant shop_getItem intern --ask",
        "revoke shop barred",
        "revoke forge_listIssues limited",
    ):
        node.bnw("provider", *command.split())
    return tokens


def call(node):
    """Returns the ids of the calls."""
    from autopilot.invocations.drafts import CallOptions

    from autopilot.access.capabilities import find_capability
    from autopilot.invocations.submitting import submit
    from autopilot.models import Identity

    def as_clerk(tool, tool_input, key):
        options = CallOptions(idempotency_key=key, expires_in=CENTURY.total_seconds())
        return submit(Identity.objects.get(name="clerk"), find_capability(tool), tool_input, options).id

    ids = {
        "paid": as_clerk("shop_sendPayment", payment(5), "paid-once"),
        "declined": as_clerk("shop_sendPayment", payment(6), None),
        "waiting": as_clerk("shop_sendPayment", payment(7, "Zoë's rent"), "still-waiting"),
    }
    node.bnw("provider", "run", ids["paid"])
    node.bnw("provider", "decline", ids["declined"], "--reason", "Not now")
    for name, tool, tool_input in (
        ("read", "shop_getItem", {"id": "1"}),
        ("mcp", "box_read", {}),
        ("model", "tiny_chat", {"messages": [{"role": "user", "content": "Hello"}]}),
    ):
        ids[name] = node.bnw("invoke", "call", tool, "-", "--idempotency-key", name, stdin=tool_input)["id"]
    return ids


def make(kind, folder, database_url=""):
    friend, node = Node(folder / "friend"), Node(folder / kind, database_url=database_url)
    shares = share(node)
    sign_in(node)
    tokens, calls = grant(node, friend), call(node)
    node.bnw("node", "retention", "36500")
    commands = [
        *("node token", "node audit --limit 100", "node retention", "agent list", "contact list"),
        *("provider list", "provider queue", "provider secret list", "rest list", "rest label forge"),
        *(f"provider grants {name}" for name in ("shop", "forge")),
        *(f"invoke show {each}" for each in calls.values()),
    ]
    answers = {command: node.bnw(*command.split()) for command in commands}
    receipts = {name: node.bnw("invoke", "receipt", calls[name]) for name in calls if name != "waiting"}
    facts = {"tokens": tokens, "calls": calls, "shares": shares, "answers": answers, "receipts": receipts}
    (MADE / f"{kind}.json").write_text(json.dumps(facts, separators=(",", ":")) + "\n")
    node.bnw("node", "backup", MADE / f"{kind}-backup.zip", "--force")
    node.close()
    return node.home


def make_homes():
    with (
        tempfile.TemporaryDirectory() as folder,
        Servers(),
        Postgres() as postgres,
        mock.patch("autopilot.access.grants.AUDIENCE_GRANT_LIFETIME", CENTURY),
        mock.patch("autopilot.invocations.drafts.MAX_LIFETIME_SECONDS", CENTURY.total_seconds()),
        mock.patch("autopilot.invocations.submitting.MAX_LIFETIME_SECONDS", CENTURY.total_seconds()),
    ):
        home = make("sqlite", Path(folder))
        with zipfile.ZipFile(MADE / "sqlite-home.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(home.iterdir()):
                archive.write(path, path.name)
        make("postgres", Path(folder), postgres.new_database())


def make_listings():
    root = Path(tests.conftest.__file__).parents[1]
    (MADE / "interface.txt").write_text("".join(f"{line}\n" for line in sorted(interface())))
    (MADE / "migrations.sha256").write_text(
        "".join(
            f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(root)}\n"
            for path in sorted(root.glob("*/migrations/0*.py"))
        )
    )


if __name__ == "__main__":
    assert not Path(tests.conftest.__file__).with_name("released").exists(), __doc__
    make_listings()
    if sys.argv[1:] != ["listing"]:
        make_homes()
