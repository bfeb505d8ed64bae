import socket

import pytest
from django.db import connection
from django.test import override_settings
from django.test.utils import CaptureQueriesContext

from autopilot.crypto import envelopes
from autopilot.errors import TooMany, Unauthenticated
from autopilot.invocations.notifications import notify_people, set_webhook
from autopilot.invocations.running import run
from autopilot.models import AuditEntry
from autopilot.people.actors import COMMAND_LINE, Actor
from autopilot.people.persons import find_person
from bnwsite.signin.passwords import check_password, set_password
from tests.console.reader import Reader


def finish(team, call):

    run(call["id"])
    return team.api("owner", "get", f"invocations/{call['id']}").json()


def test_tools_come_by_the_members_audience_or_by_a_grant_to_the_person(team):
    def has(who):
        return team.shop.read in {each["name"] for each in team.api(who, "get", "tools").json()["tools"]}

    for audience in ("account", "contacts"):
        team.node.bnw("provider", "policy", team.shop.name, "--access", audience)
        assert not has("ann-bot")
    call = team.ask("ann-bot", team.shop.read)
    assert team.state(call) == "authorization"
    team.node.bnw("provider", "grant", team.shop.name, "ann")
    assert (has("ann-bot"), has("bob-bot"), team.state(call)) == (True, False, "provider")
    team.node.bnw("provider", "revoke", team.shop.name, "ann")
    assert (has("ann-bot"), team.state(call)) == (False, "rejected")


def test_a_call_waits_for_its_persons_key_and_uses_no_other(team, upstream):
    team.api("bob", "put", f"credentials/{team.own.name}", secret="bobs-key-1234")
    call = team.ask("ann-bot", team.own.read)
    assert call["waiting_for"] == "credential"
    assert team.console("bob").get(call["link"]).status == 404
    team.console("ann").get(call["link"]).press("Save key", secret="anns-key-5678")
    assert team.api("bob", "post", f"invocations/{call['id']}/run").status_code == 404
    assert team.api("ann", "post", f"invocations/{call['id']}/run").status_code == 200

    assert envelopes.peek(finish(team, call)["result"], "result")["decided_by"] == "ann"
    assert [each.headers["authorization"] for each in upstream.seen] == ["Bearer anns-key-5678"]
    assert not any(b"anns-key" in each.read_bytes() for each in team.node.home.glob("bnw.sqlite3*"))

    team.node.bnw("rest", "share", team.own.name, "getItem", "--server", "http://127.0.0.1:9")
    assert team.ask("ann-bot", team.own.read)["waiting_for"] == "credential"


def test_a_rule_takes_back_a_persons_own_approval(team):
    team.api("ann", "put", f"credentials/{team.own.name}", secret="anns-key-5678")
    call = team.ask("ann-bot", team.own.read)
    run = f"invocations/{call['id']}/run"
    team.api("ann", "post", run)
    team.node.bnw("rule", "add", "two", "--on", team.own.name, "--then", "ask", "--other-approver")
    assert team.state(call) == "provider"
    assert team.api("ann", "post", run).json()["error"]["code"] == "other_approver"
    assert team.api("ada", "post", run).json()["waiting_for"] == "slot"


def test_a_member_learns_nothing_of_another(team):
    for who in ("bob", "ann"):
        team.api(who, "put", f"credentials/{team.own.name}", secret=f"key-of-{who}")
        call = team.ask(f"{who}-bot", team.own.read)
    ann = team.console("ann")
    assert team.api("ann", "get", f"invocations/{call['id']}").json()["repeats"] is None
    for path in (
        "/queue/",
        "/queue/?requester=bo",
        "/invocations/",
        f"/invocations/{call['id']}/",
        "/agents/",
    ):
        page = ann.get(path)
        assert (page.status, "bob" in page.html) == (200, False), page


def test_a_decision_link_has_the_rights_of_its_person(team, upstream):
    for who in ("ada", "bob"):
        team.node.bnw("provider", "notify", f"{upstream.url}/{who}", "--person", who, "--decision-links", "x")
    call = team.ask("ann-bot", team.shop.read)
    notify_people()
    [told] = upstream.seen
    assert told.path == "/ada"
    link = told.json["text"].split()[-1]
    team.node.bnw("person", "set", "ada", "--decides-for", team.own.name)
    assert Reader().get(link).status == 410
    team.node.bnw("person", "set", "ada", "--unset", "decides-for")
    Reader().get(link).press("Decline")
    assert team.api("owner", "get", f"invocations/{call['id']}").json()["decided_by"] == "ada (decision link)"
    assert team.api("bob", "patch", "me", notifications={"url": upstream.url}).status_code == 403


def test_removal_ends_all_that_was_theirs_but_an_owner_stays(team):
    ann, call = team.console("ann"), team.ask("ann-bot", team.own.read)
    assert team.node.bnw("person", "remove", "ann")["ends"] == [call["id"]]
    assert [team.api(who, "get", "tools").status_code for who in ("ann", "ann-bot")] == [401, 401]
    assert ann.get("/agents/").path == "/sign-in/"
    assert team.node.refused("person", "remove", "owner")["code"] == "last_owner"
    assert team.node.bnw("person", "set", "ada", "--role", "owner")["changes"][0]["loosens"]
    team.node.bnw("person", "remove", "owner")
    assert [team.api(who, "get", "people").status_code for who in ("owner", "ada")] == [401, 200]


def test_wrong_passwords_lock_one_account(team, settings_with_quick_hashes):
    for who in ("ann", "bob"):
        set_password("a long way round", by=Actor.of(find_person(who), "console"))
    for error in [Unauthenticated] * 5 + [TooMany]:
        with pytest.raises(error):
            check_password("ann", "wrong")
    assert check_password("Bob", "a long way round").name == "bob"


@pytest.fixture
def settings_with_quick_hashes():

    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        yield


def test_people_stand_in_the_set_up_file(team, make_node, tmp_path):
    team.node.bnw("provider", "grant", team.shop.name, "ann")
    team.node.bnw("node", "export", "-o", tmp_path / "a")
    other = make_node()
    other.bnw("node", "apply", tmp_path / "a/bnw.yaml")
    other.bnw("node", "export", "-o", tmp_path / "b")
    text = (tmp_path / "b/bnw.yaml").read_text()
    assert text == (tmp_path / "a/bnw.yaml").read_text()
    assert all(words in text for words in ("role: approver", "person: ann", "per_person: true"))


def test_a_plan_names_a_secret_from_the_environment(team, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", "something-else")
    plan = team.node.bnw("rest", "share", team.shop.name, "getItem", "--secret-env", "CLOUD_KEY", "--dry-run")
    assert any(
        "CLOUD_KEY, which is read from the node's environment" in each["change"] for each in plan["changes"]
    )


def test_an_owner_tries_a_tool_in_their_own_name_and_with_their_own_key(team):
    team.api("owner", "put", f"credentials/{team.own.name}", secret="first-owners-key")
    team.node.bnw("person", "set", "ada", "--role", "owner")
    page = team.console("ada").get(f"/tools/{team.own.read}/").press("Try it", input='{"id": "7"}')
    assert "Asked by ada" in page
    assert team.state({"id": page.path.split("/")[2]}) == "credential"

    team.node.bnw("person", "remove", "owner")
    team.api("ada", "put", f"credentials/{team.own.name}", secret="adas-key-1234")
    called = team.node.bnw("invoke", "call", team.own.read, "-", stdin={"id": "8"})
    assert called["waiting_for"] == "provider"


def test_a_ceiling_names_only_services_that_its_person_can_know(team):
    team.node.bnw("provider", "policy", team.shop.name, "--access", "account")
    typo = team.node.refused("agent", "add", "new", "--services", f"{team.shop.name}x")
    assert f"Did you mean {team.shop.name}" in typo["message"]
    hidden = team.api("ann", "patch", "agents/ann-bot", services=[team.shop.name])
    assert (hidden.status_code, hidden.json()["error"]["message"].count(team.shop.name)) == (404, 1)

    team.node.bnw("provider", "grant", team.shop.name, "ann-bot")
    assert team.api("ann", "patch", "agents/ann-bot", services=[team.shop.name]).status_code == 200
    assert AuditEntry.objects.get(action="agent.change").detail["services"] == [team.shop.name]


def test_a_plan_names_the_approvals_that_it_takes_back(team):
    call = team.ask("ann-bot", team.shop.read)
    team.api("ada", "post", f"invocations/{call['id']}/run")
    plan = team.node.bnw("person", "remove", "ada", "--dry-run")
    [taken] = [each for each in plan["changes"] if call["id"][:12] in each["subject"]]
    assert ("loses the approval of ada" in taken["change"], taken["loosens"]) == (True, False)


def test_a_longer_grant_and_a_rule_that_comes_to_run_calls_loosen_the_terms(team):
    def loosens(*words):
        return any(each["loosens"] for each in team.node.bnw("provider", *words)["changes"])

    grant, policy = ("grant", team.shop.name, "ann"), ("policy", team.shop.name, "--mode")
    loosens(*grant, "--days", "7")
    assert [loosens(*grant, "--days", "2"), loosens(*grant, "--days", "9"), loosens(*grant)] == [
        False,
        True,
        True,
    ]

    assert [loosens(*policy, "manual"), loosens(*policy, "ask")] == [False, False]
    team.node.bnw("rule", "add", "all", "--on", team.shop.name, "--then", "run")
    assert [loosens(*policy, "manual"), loosens(*policy, "ask")] == [False, True]


def test_only_an_owner_learns_why_a_webhook_was_not_reached(team):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for who in ("owner", "ada"):
            set_webhook(url, by=COMMAND_LINE, person=find_person(who))
        with CaptureQueriesContext(connection) as idle:
            notify_people()
        assert len(idle) <= 1
        team.ask("ann-bot", team.shop.read)
        notify_people()
    told = [team.api(who, "get", "me").json()["notifications"]["failure"] for who in ("owner", "ada")]
    assert "refused" in told[0]["message"]
    assert told[1]["message"] == f"{url} could not be reached."


def test_a_plan_tells_when_a_fact_that_a_rule_reads_changes(team):
    def warnings(*words):
        changes = team.node.bnw(*words, "--dry-run")["changes"]
        return [each["change"] for each in changes if each["subject"] == "The rule no" and each["loosens"]]

    when = 'requester.role == "approver" || tool.letter == "r"'
    team.node.bnw("rule", "add", "no", "--on", team.shop.name, "--when", when, "--then", "deny")
    assert warnings("person", "set", "ada", "--decides-for", team.shop.name) == []
    assert "requester.role changes for ada" in warnings("person", "set", "ada", "--role", "member")[0]
    assert "tool.letter changes" in warnings("rest", "label", team.shop.read, "--letter", "w")[0]
