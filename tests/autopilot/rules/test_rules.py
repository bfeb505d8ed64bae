import json
from datetime import timedelta
from unittest import mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from autopilot import calls
from autopilot.access.rules.presenting import verdict_in_words
from autopilot.invocations import submitting
from autopilot.invocations.admission import reconsider
from autopilot.invocations.requests import CallOptions
from autopilot.models import Invocation
from autopilot.people.identities import find_identity
from tests.autopilot.rules.conftest import fate, send
from tests.support.shop import AUTO, DOCUMENT, Agent, payment, share_shop, unique

SMALL = ("--when", "input.body.amount < 20", "--then", "run")


def later(monkeypatch, **span):
    moment = timezone.now() + timedelta(**span)
    monkeypatch.setattr(timezone, "datetime", mock.Mock(now=lambda tz: moment))


def test_deny_beats_ask_beats_run_and_each_call_names_its_rule(add, pay, upstream):
    add("a-small", *SMALL)
    add("c-odd", "--when", "input.body.amount in [13, 17]", "--then", "ask")
    add("b-unlucky", "--when", "input.body.amount == 13", "--then", "deny")

    made = [pay(amount) for amount in (19, 20, 17, 13)]

    assert [fate(each) for each in made] == ["ran", "provider", "provider", "denied"]
    assert [verdict_in_words(each) for each in made] == [
        "Allowed by the rule a-small.",
        "",
        "The rule c-odd asks.",
        "Denied by the rule b-unlucky.",
    ]
    assert [seen.json["amount"] for seen in upstream.seen] == [19]


def test_a_denied_agent_gets_the_reason_and_neither_the_condition_nor_the_name(served, upstream):
    shop, agent, name = share_shop(served, upstream, *AUTO), Agent(served), unique("hidden")
    rule = {"name": name, "on": shop.name, "then": "deny", "reason": "Ask finance."}
    rule["when"] = (
        "tool.method == 'POST' && tool.letter == 'x' && 'money' in tool.tags && input.body.amount > 777"
    )
    assert agent.api.post("/rules", json=rule).status_code == 403
    served.api().post("/rules", json=rule).raise_for_status()

    denied = agent.call(shop.pay, payment(1000))

    assert (denied["state"], denied["error"]) == ("rejected", {"code": "denied", "message": "Ask finance."})
    assert name not in json.dumps(denied)
    assert (
        agent.call(shop.pay, payment(777))["state"]
        == agent.call(shop.read, {"id": "1"})["state"]
        == "completed"
    )
    served.api().delete(f"/rules/{name}").raise_for_status()
    assert agent.call(shop.pay, payment(1000))["state"] == "completed"


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("policy {} --mode manual", "provider"),
        ("grant {} ada --ask", "provider"),
        ("policy {} --access grants", "authorization"),
        ("revoke {} ada", "barred"),
    ],
)
def test_run_stands_in_for_an_approval_and_for_nothing_else(node, shop, add, pay, terms, expected):
    add("small", *SMALL)
    node.bnw("provider", *terms.format(shop.pay).split())

    assert fate(pay(1)) == expected


@pytest.mark.parametrize(
    ("when", "body", "why"),
    [
        ("input.body.note == 'x'", {}, "missing"),
        ("input.body.note.endsWith('.exe')", {"note": "a\0.exe"}, "NUL"),
        ("input.body.amount > 5", {"amount": 10**30}, "64 bits"),
        ("int(input.body.note) > 5", {"note": "private"}, "does not fit"),
        ("input.body.note", {"note": "private"}, "neither true nor false"),
        ("input.body.all(k, k != 'x')", {"note": "n" * 70_000}, "over 64"),
        (f"{[0] * 30}.all(a, {[0] * 30}.all(b, {[0] * 30}.all(c, true)))", {}, "too many steps"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_evaluated_never_runs(node, shop, add, pay, when, body, why):
    add("loose", "--when", when, "--then", "run")
    assert fate(pay(**{"amount": 1} | body)) == "provider"
    add("loose", "--when", when, "--then", "deny")
    node.bnw("provider", "policy", shop.pay, "--mode", "auto")

    call = pay(**{"amount": 1} | body)

    assert fate(call) == "provider"
    assert why in verdict_in_words(call)
    assert "private" not in verdict_in_words(call)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--when", "input.body.ammount < 20"], "has no input.body.ammount. Did you mean amount?"),
        (["--when", "has(input.body.forse)"], "has no input.body.forse"),
        (["--when", "input['bdy'].amount < 20"], "has no input.bdy"),
        (["--when", "input.body.amount == '20'"], "is never a string"),
        (["--when", "input.body.amount <"], "line 1, column 20"),
        (["--when", "tool.nme == 'x'"], "undeclared reference"),
        (["--when", "1 + 1"], "true or false"),
        (["--expires", "soon"], "such as 1h"),
        (["--for", "eve"], "eve"),
        (["--limit", "5"], "A budget needs"),
    ],
)
def test_a_mistake_is_refused_when_the_rule_is_added(node, shop, flags, words):
    assert words in node.refused("rule", "add", "r", "--on", shop.pay, "--then", "deny", *flags)["message"]
    assert node.bnw("rule", "list") == {"rules": []}


def test_on_a_service_it_names_the_tools_that_lack_the_field(node, shop):
    added = node.bnw("rule", "add", "r", "--on", shop.name, "--when", "input.id == 'a'", "--then", "deny")

    assert added["notes"][0] == f"{shop.pay} has no input.id."
    typo = node.refused("rule", "add", "r", "--on", shop.name, "--when", "input.idd == 'a'", "--then", "deny")
    assert typo["message"].startswith("Each of 2 tools has no input.idd. Did you mean id?")


def test_a_version_that_takes_a_field_away_says_so_in_its_plan(node, shop, add):
    add("large", "--when", "input.body.amount > 20", "--then", "deny")
    renamed = node.bnw("rest", "import", "-", stdin=json.dumps(DOCUMENT).replace("amount", "cents"))["hash"]

    plan = node.bnw("rest", "share", renamed, "--all", "--name", shop.name, "--dry-run")

    [change] = [each for each in plan["changes"] if each["subject"] == "The rule large"]
    assert "input.body.amount" in change["change"]
    assert (change["tools"], change["loosens"]) == ([shop.pay], True)


def test_a_rule_is_for_one_requester_and_runs_out_without_starting_anything(add, pay, monkeypatch):
    add("hour", "--for", "ada", "--then", "run", "--expires", "1h")
    add("pause", "--when", "input.body.amount == 2", "--then", "ask", "--expires", "10m")
    assert [fate(pay(1, by)) for by in ("ada", "bob")] == ["ran", "provider"]
    paused = pay(2)

    later(monkeypatch, minutes=11)
    reconsider(Invocation.objects.all())
    assert (fate(pay(2)), fate(paused)) == ("ran", "provider")
    later(monkeypatch, minutes=50)
    assert fate(pay(1)) == "provider"


def test_a_call_in_line_is_judged_again_at_its_claim(shop, add, upstream, monkeypatch):
    add("minute", "--then", "run", "--expires", "1m")
    in_line = calls.call(find_identity("ada"), shop.pay, payment(), CallOptions())
    assert fate(in_line) == "slot"

    later(monkeypatch, minutes=2)
    send()

    assert (fate(in_line), upstream.seen) == ("provider", [])


def test_a_rule_that_arrives_between_the_verdict_and_the_lock_holds(add, pay, monkeypatch):
    add("small", *SMALL)
    judge = submitting.verdict_on

    def judge_and_be_overtaken(*arguments):
        monkeypatch.undo()
        verdict = judge(*arguments)
        add("never", "--then", "deny")
        return verdict

    monkeypatch.setattr(submitting, "verdict_on", judge_and_be_overtaken)

    assert fate(pay(1)) == "denied"


def test_a_deny_outlasts_an_approval_and_the_removal_of_its_tool(node, shop, add, pay):
    approved = pay(5)
    node.bnw("provider", "policy", shop.pay, "--max-per-hour", "1")
    add("small", "--when", "input.body.amount == 1", "--then", "run")
    assert fate(pay(1)) == "ran"
    node.run("provider", "run", approved.id, "--wait", "0")

    assert add("never", "--then", "deny")["ends"] == [approved.id]
    node.bnw("provider", "remove", shop.pay)
    assert [each["name"] for each in node.bnw("rule", "list")["rules"]] == ["never"]
    node.bnw("rest", "share", shop.name, "sendPayment", "--allow-side-effects", *AUTO)
    assert fate(pay(1)) == "denied"


def test_rules_cost_a_call_no_query(node, shop, add, pay):
    def queries():
        pay(100)
        with CaptureQueriesContext(connection) as made:
            pay(100)
        return len(made)

    without = queries()
    add("small", *SMALL)

    assert queries() == without


def test_rules_stand_in_the_set_up_file(node, shop, add, make_node, tmp_path):
    add("small", *SMALL, "--for", "ada", "--expires", "7d")
    add("daily", "--sum", "input.body.amount", "--limit", "0.1", "--per", "day", "--each")
    node.bnw("node", "export", "-o", str(tmp_path))
    file, listed = tmp_path / "bnw.yaml", [each["in_words"] for each in node.bnw("rule", "list")["rules"]]

    fresh = make_node()
    fresh.bnw("node", "apply", str(file))

    assert [each["in_words"] for each in fresh.bnw("rule", "list")["rules"]] == listed
    assert fresh.bnw("node", "apply", str(file))["changes"] == []
    file.write_text(text := file.read_text().replace("amount < 20", "amont < 20"))
    assert (
        f"line {text.splitlines().index('  small:') + 1}"
        in fresh.refused("node", "apply", str(file))["message"]
    )
