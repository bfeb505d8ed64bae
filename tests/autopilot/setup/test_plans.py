"""Plans in the commands and the API, and what each door may do."""

import json

import pytest

from autopilot.access.selection import choose_tools, find_service, tools_of
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Forbidden
from autopilot.invocations import decisions
from autopilot.invocations.retention import set_periods
from autopilot.models import Setting
from autopilot.models.sign_ins import SignIn
from autopilot.node_settings import get_setting
from autopilot.people.actors import COMMAND_LINE, Actor
from autopilot.people.identities import find_identity
from autopilot.people.node import rotate_owner_token
from autopilot.setup.exporting import export_setup
from autopilot.setup.terms import set_terms
from autopilot.store import after_commit, write
from rest_tools.documents.importing import import_document
from rest_tools.documents.store import find_document
from rest_tools.sharing import Selection, share
from tests.console.reader import ask
from tests.rest_tools.oauth.issuer import Notes
from tests.support.shop import ASK, Agent, payment, share_shop, unique


@pytest.fixture
def shop(node, upstream):
    node.bnw("agent", "add", "bot")
    return share_shop(node, upstream, "--mode", "auto")


def state(node):
    return (
        export_setup(by=COMMAND_LINE).files,
        node.bnw("node", "audit"),
        node.bnw("provider", "secret", "list"),
    )


def test_every_change_takes_a_dry_run_that_leaves_nothing(node, shop, upstream):
    card = sign_card(Keys.generate(), "studio").envelope
    node.bnw("contact", "add", card)
    before = state(node)
    for command in (
        f"provider policy {shop.name} --access anyone",
        f"provider grant {shop.name} bot",
        f"provider revoke {shop.name} bot",
        f"provider remove {shop.pay}",
        "provider secret set NEW",
        f"provider secret remove {shop.secret}",
        f"provider add-model llm --url {upstream.url} --model a",
        f"rest share {shop.name} getItem --fix id=1",
        f"rest label {shop.name} sendPayment --set r",
        f"rest remove {shop.name}",
        "agent add other",
        "agent set bot --contacts",
        "agent rotate bot",
        "agent remove bot",
        f"device add {card}",
        "contact remove studio",
    ):
        planned = node.bnw(*command.split(), "--dry-run", stdin="value")
        assert (bool(planned["changes"]), planned["dry_run"], "token" in planned) == (True, True, False), (
            command
        )
        assert "Nothing was changed" in node.run(*command.split(), "--dry-run", stdin="value").err
        assert state(node) == before, command


def test_a_plan_says_who_gains_what_and_which_calls_start(node, shop):
    waiting = ask("bot", shop.pay, payment())
    widen = ("provider", "policy", shop.pay, "--access", "account")
    planned = node.bnw(*widen, "--dry-run")
    assert planned["starts"] == [waiting.id]
    assert {
        "subject": "bot",
        "change": "gains tools that run unasked",
        "loosens": True,
        "tools": [shop.pay],
    } in planned["changes"]
    assert f"Waiting calls that start:\n  {waiting.id}" in node.run(*widen, "--plan", planned["plan"]).out
    assert not any(
        each["loosens"] for each in node.bnw("provider", "policy", shop.pay, "--mode", "ask")["changes"]
    )


@pytest.mark.parametrize("meanwhile", ["a call", "the same tool", "another tool"])
def test_a_stale_plan_is_refused(node, shop, meanwhile):
    widen = ("provider", "policy", shop.pay, "--access", "account")
    planned = node.bnw(*widen, "--dry-run")["plan"]
    if meanwhile == "a call":
        ask("bot", shop.pay, payment())
    else:
        node.bnw(
            "provider", "policy", shop.pay if meanwhile == "the same tool" else shop.read, "--timeout", 5
        )
    answer = json.loads(node.run(*widen, "--plan", planned, "--json").out)
    assert answer.get("error", {}).get("code") == (None if meanwhile == "another tool" else "stale_plan")


def test_a_call_that_will_start_later_is_named_now(node, shop):
    node.bnw("provider", "grant", shop.pay, "bot", "--ask")
    node.bnw("provider", "secret", "remove", shop.secret)
    waiting = ask("bot", shop.pay, payment())
    planned = node.bnw("provider", "grant", shop.pay, "bot")
    assert [each["loosens"] for each in planned["changes"] if waiting.id[:12] in each["subject"]] == [True]
    assert node.bnw("provider", "secret", "set", shop.secret, stdin="key")["starts"] == [waiting.id]


def test_a_plan_inside_another_write_is_undone_and_the_rest_is_kept(node, shop):
    done = []
    with write():
        after_commit(lambda: done.append("outer"))
        stored = find_document(find_service(shop.name).settings["document"])
        share(
            stored, Selection(["getItem"]), {"name": "other", "server": "http://localhost:1"}, by=COMMAND_LINE
        ).plan()
        Setting.objects.create(name="kept", value=1)
    assert (tools_of("other"), get_setting("kept"), done) == ([], 1, ["outer"])


def test_actions_check_their_actors_right(node, shop):
    bot, waiting = Actor.of(find_identity("bot"), "API"), ask("bot", shop.pay, payment())
    for attempt in (
        lambda: set_terms(choose_tools(shop.name), {"access": "anyone"}, by=bot),
        lambda: export_setup(by=bot),
        lambda: import_document(b"{}", by=bot),
        lambda: decisions.approve(waiting, by=bot),
        lambda: decisions.decline(waiting, by=bot),
        lambda: set_periods({"retention_days": 0}, by=bot),
        lambda: rotate_owner_token(by=bot),
    ):
        with pytest.raises(Forbidden):
            attempt()


def test_each_setting_can_be_unset(node, upstream):
    untouched = share_shop(node, upstream)
    more = "--auth-prefix Token --header X-V=2 --fix id=1 --slashes id=refuse --pass-header link "
    more += "--allow-private-network "
    more += "--auto-up-to r --access anyone --timeout 5 --max-total-per-hour 1 --expires-after 9"
    before = export_setup(by=COMMAND_LINE).files
    node.bnw("rest", "share", untouched.name, "getItem", *more.split())
    node.bnw("rest", "label", untouched.read, "--set", "w")
    unset = [f"--unset={word[2:]}" for word in (*more.split(), "--mode") if word.startswith("--")]
    node.bnw("rest", "share", untouched.name, "getItem", *unset)
    node.bnw("rest", "label", untouched.read, "--unset")
    assert export_setup(by=COMMAND_LINE).files == before
    assert (
        "Did you mean timeout"
        in node.refused("provider", "policy", untouched.name, "--unset", "timout")["message"]
    )


def test_the_api_plans_unsets_and_does_what_the_commands_do(served, upstream):
    shop, agent, api = share_shop(served, upstream, *ASK, "--expires-after", 99), Agent(served), served.api()
    waiting, change = agent.submit(shop.pay, payment()), {"mode": "auto", "expires_after": None}
    planned = api.patch(f"/capabilities/{shop.pay}/policy", json=change | {"dry_run": True}).json()
    assert (planned["starts"], upstream.seen) == ([waiting["id"]], [])
    assert api.patch(f"/capabilities/{shop.pay}/policy", json=change | {"plan": "old"}).status_code == 409
    applied = api.patch(f"/capabilities/{shop.pay}/policy", json=change | {"plan": planned["plan"]}).json()
    assert (applied["capabilities"][0]["expires_after"], agent.result(waiting)["state"]) == (
        None,
        "completed",
    )

    shown = {each["tool"]: each["mode"] for each in api.get(f"/agents/{agent.name}").json()["tools"]}
    assert (shown[shop.pay], shown[shop.read]) == ("auto", "ask")
    token = api.post(f"/agents/{agent.name}/token").json()["token"]
    assert [each.get("/tools").status_code for each in (agent.api, served.api(token))] == [401, 200]

    model = unique("llm")
    api.post("/models", json={"name": model, "url": upstream.url, "model": "a"}).raise_for_status()
    statuses = [
        api.delete(f"/capabilities/{model}{query}").status_code for query in ("?dry_run=true", "", "")
    ]
    assert statuses == [200, 200, 404]

    before = api.get("/node").json()
    settings = {"name": "attic", "retention_days": 900, "notifications": {"url": f"{upstream.url}/secret"}}
    assert api.patch("/node", json=settings).json() == before | settings | {
        "notifications": {"origin": upstream.url, "format": "json", "failure": None}
    }
    assert api.patch("/node", json={name: before[name] for name in settings}).json() == before


def test_a_sign_in_goes_with_its_last_tool_whichever_command_removes_it(node, upstream):
    notes = Notes(node, upstream)
    notes.sign_in()
    notes.share("create", "--auth", "none", "--allow-side-effects")
    node.bnw("provider", "remove", notes.tool)
    assert (SignIn.objects.count(), len(tools_of(notes.name))) == (0, 1)


def test_a_key_given_as_a_fixed_header_works_but_is_warned_of_and_never_shown(node, upstream):
    upstream.answer = lambda seen: (200, seen.headers)
    shop = share_shop(node, upstream, *ASK)
    shared = node.run("rest", "share", shop.name, "--all", "--header", "X-Api-Key=hunter2")
    assert "--secret-header X-Api-Key=SECRET" in shared.err
    node.bnw("invoke", "call", shop.read, "-", stdin={"id": "1"})
    shown = [
        shared,
        node.bnw("provider", "queue"),
        node.bnw("rest", "call", shop.read, "-", stdin={"id": "1"}),
        state(node),
    ]
    assert (upstream.seen[0].headers["x-api-key"], "hunter2" in repr(shown)) == ("hunter2", False)


def test_execute_for_one_kind_refuses_another(node, upstream):
    shop = share_shop(node, upstream)
    asked = node.bnw("invoke", "call", shop.read, "-", stdin={"id": "1"})["id"]
    assert "tool.rest" in node.refused("invoke", "execute-mcp", asked)["message"]
    assert node.bnw("invoke", "execute-rest", asked)["state"] == "completed"
    assert "tool.rest" in node.run("provider", "list").out
