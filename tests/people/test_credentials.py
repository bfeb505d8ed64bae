"""A credential for each person: HTTP Basic, OAuth, and sharing from the console."""

import json
import re
from html import unescape
from urllib.parse import parse_qsl

from autopilot.invocations.running import run
from autopilot.runtime import runtime
from tests.autopilot.doors.oauth.client import query_of
from tests.support.shop import DOCUMENT

AUTO = ("--per-person", "--mode", "auto", "--access", "members")


def imported(team):
    return team.node.bnw("rest", "import", "-", stdin=json.dumps(DOCUMENT))["hash"]


def outcome(team, who, tool):
    call = team.ask(f"{who}-bot", tool)
    run(call["id"])
    return team.api(who, "get", f"invocations/{call['id']}").json()


def test_basic_shared_from_the_console_sends_each_persons_name_and_password(team, upstream):
    upstream.answer = lambda seen: (200, {"echo": seen.headers["authorization"]})
    form = team.console("owner").get(f"/provide/rest/{imported(team)}/connect/?chosen=1")
    typed = {"name": "wiki", "server": upstream.url, "auth": "basic", "per_person": "on"}
    plan = form.press("Share 1 tool", **typed, mode="auto", audience="members")
    assert plan.confirm().path == "/apis/wiki/"

    assert team.api("ann", "put", "credentials/wiki", secret="no-name").status_code == 400
    assert outcome(team, "ann", "wiki_getItem")["waiting_for"] == "credential"
    for who in ("ann", "bob"):
        team.console(who).get("/credentials/wiki/").press("Save key", secret=f"{who}:pass:wörd")
        call = outcome(team, who, "wiki_getItem")
        assert (call["state"], "OnBhc3M" in json.dumps(call)) == ("completed", False)
    assert [each.headers["authorization"] for each in upstream.seen] == [
        "Basic YW5uOnBhc3M6d8O2cmQ=",
        "Basic Ym9iOnBhc3M6d8O2cmQ=",
    ]


def issue_or_serve(seen):
    """A first access token is about to expire, and bob's refresh token is no good."""
    if seen.path != "/token":
        return 200, {}
    form = dict(parse_qsl(seen.body.decode()))
    if who := form.get("code"):
        return 200, {"token_type": "Bearer", "access_token": "old", "refresh_token": who, "expires_in": 1}
    if form["refresh_token"] == "bob":
        return 400, {"error": "invalid_grant"}
    return 200, {"token_type": "Bearer", "access_token": f"new-{form['refresh_token']}", "expires_in": 3600}


def test_each_sign_in_is_renewed_by_itself(team, upstream, monkeypatch):
    upstream.answer = issue_or_serve
    issuer = ["--authorization-url", f"{upstream.url}/authorize", "--token-url", f"{upstream.url}/token"]
    how = ["--name", "wiki", "--server", upstream.url, "--auth", "oauth", "--client-id", "node", *issuer]
    team.node.bnw("rest", "share", imported(team), "getItem", *how, *AUTO)
    ann, bob = team.console("ann"), team.console("bob")
    for who, own, other in (("ann", ann, bob), ("bob", bob, ann)):
        page = own.get("/credentials/wiki/").press("Sign in")
        state = query_of(unescape(re.search(r'href="([^"]*/authorize\?[^"]*)', page.html)[1]))["state"]
        assert "begun by another person" in other.get(f"/oauth/callback?code=x&state={state}").html
        assert "Signed in to wiki" in own.get(f"/oauth/callback?code={who}&state={state}").html
    locks, lock = [], runtime().lock
    monkeypatch.setattr(runtime(), "lock", lambda name, **more: locks.append(name) or lock(name, **more))

    assert outcome(team, "bob", "wiki_getItem")["waiting_for"] == "credential"
    assert outcome(team, "ann", "wiki_getItem")["state"] == "completed"

    assert [each.headers["authorization"] for each in upstream.seen if each.path != "/token"] == [
        "Bearer new-ann"
    ]
    assert len({name for name in locks if name.startswith("oauth:")}) == 2
