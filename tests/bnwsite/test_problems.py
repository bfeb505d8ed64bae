"""What is wrong, as `node status`, the dashboard and /metrics each tell it."""

import os
import shutil
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import connection
from django.db.models import F
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from autopilot.doors.status import disk
from autopilot.invocations.running import run
from autopilot.models import Invocation, SignIn, State
from bnwsite import metrics
from tests.console.reader import Reader, ask
from tests.people.team import Team
from tests.support import eventually
from tests.support.shop import AUTO, DOCUMENT, KEY, Agent, payment, share_shop

MIB = 1 << 20


@pytest.fixture
def shop(node, upstream):
    node.bnw("agent", "add", "bot")
    return share_shop(node, upstream, *AUTO)


def scrape(node):
    headers = {"Host": "localhost", "Authorization": f"Bearer {node.bnw('node', 'token')['token']}"}
    families = text_string_to_metric_families(Client().get("/metrics", headers=headers).text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def told(node):
    """By code, once all three doors are seen to agree."""
    found = [each for each in node.bnw("node", "status")["problems"] if each["code"] != "not_running"]
    cache.clear()
    dashboard = Reader().sign_in().get("/")
    assert {key[1:] for key in scrape(node) if key[0] == "bnw_problems"} == {
        (each["code"], each["service"] or "") for each in found
    }
    for each in found:
        assert each["message"].replace("`", "").rpartition("cannot run. ")[2] in dashboard
    assert found or 'id="problems"' not in dashboard.html
    return {each["code"]: each["message"] for each in found}


def call(tool, times=1):
    for _ in range(times):
        run(ask("bot", tool, payment() if "Pay" in tool else {"id": "1"}).id)


def test_a_refused_key_is_told_until_it_is_replaced_or_works(node, upstream, shop):
    upstream.answer = lambda seen: (200 if seen.headers["authorization"] == "Bearer good" else 401, {})
    call(shop.pay)
    assert f"bnw provider secret set {shop.secret}" in told(node)["key_refused"]

    node.bnw("provider", "secret", "set", "UNRELATED", stdin="x")
    assert list(told(node)) == ["key_refused"]
    node.bnw("provider", "secret", "set", shop.secret, stdin="no-better")
    assert told(node) == {}

    call(shop.pay)
    assert list(told(node)) == ["key_refused"]
    (node.home / "provider-secrets.env").write_text(f"{shop.secret}=by-hand\n")
    assert told(node) == {}

    call(shop.pay)
    upstream.answer = lambda _: (404, {})
    call(shop.read)
    assert told(node) == {}


@pytest.mark.parametrize(
    ("answer", "code"), [((500, {}), "api_failing"), (None, "api_failing"), ((403, {}), "key_refused")]
)
def test_failures_count_in_a_row_across_a_services_tools(node, upstream, shop, answer, code):
    healthy = share_shop(node, upstream, *AUTO)
    upstream.answer = lambda _: answer
    call(shop.pay, 2)
    assert told(node) == {}
    call(shop.read)
    upstream.answer = lambda _: (200, {})
    call(healthy.read)
    assert shop.name in told(node)[code]

    call(shop.read)
    assert told(node) == {}


def test_a_sign_in_that_cannot_be_renewed_or_is_refused(node, upstream):
    node.bnw("agent", "add", "bot")
    node.bnw("provider", "secret", "set", "CLIENT", stdin="client-secret")
    document = node.bnw("rest", "import", "-", stdin=DOCUMENT)["hash"]
    how = [
        "--name",
        "wiki",
        "--server",
        upstream.url,
        "--auth",
        "oauth",
        "--oauth-flow",
        "client-credentials",
    ]
    client = ["--client-id", "node", "--client-secret-env", "CLIENT", "--token-url", f"{upstream.url}/token"]
    node.bnw("rest", "share", document, "getItem", *how, *client, *AUTO)
    token = 200, {"token_type": "Bearer", "access_token": "a-token"}
    upstream.answer = lambda seen: token if seen.path == "/token" else (401, {})
    call("wiki_getItem")
    assert told(node) == {}
    call("wiki_getItem", 2)
    assert "sign in again" in told(node)["key_refused"]

    node.bnw("provider", "secret", "set", "CLIENT", stdin="another-secret")
    SignIn.objects.update(expires_at=F("created_at"))
    upstream.answer = lambda _: (502, {})
    call("wiki_getItem", 3)
    assert "not_sent" in told(node)["api_failing"]


def test_a_persons_own_refused_key_is_not_the_services(node, upstream):
    team = Team(node, upstream)
    document = node.bnw("rest", "import", "-", stdin=DOCUMENT)["hash"]
    how = ["--name", "wiki", "--server", upstream.url, "--auth", "bearer", "--per-person"]
    node.bnw("rest", "share", document, "getItem", *how, "--mode", "auto", "--access", "members")
    assert team.api("ann", "put", "credentials/wiki", secret="an\u3164n").status_code == 400
    team.api("ann", "put", "credentials/wiki", secret="stale")

    for status, expected in ((401, []), (429, []), (502, ["api_failing"])):
        upstream.answer = lambda _, status=status: (status, {})
        for _ in range(3):
            run(team.ask("ann-bot", "wiki_getItem")["id"])
        assert list(told(node)) == expected


@pytest.mark.parametrize("value", ["a\nb", "key\u200b", "a\u3164"])
def test_a_secret_that_cannot_be_sent_holds_its_calls_until_it_is_mended(node, upstream, shop, value):
    node.bnw("provider", "secret", "set", shop.secret, stdin=f"x{value}")
    waiting = ask("bot", shop.pay, payment())

    assert shop.secret in told(node)["bad_secret"]
    assert {each["ready"] for each in node.bnw("provider", "list")["capabilities"]} == {False}
    assert waiting.waiting_for == "secret"

    node.bnw("provider", "secret", "set", shop.secret, stdin=KEY)
    run(waiting.id)
    assert [each.headers["authorization"] for each in upstream.seen] == [f"Bearer {KEY}"]


def test_a_blank_secret_in_a_file_edited_by_hand_shows_at_once(node, shop):
    owner = Reader().sign_in()
    assert not owner.get("/").html.count("Set the secret")
    (node.home / "provider-secrets.env").write_text(f'{shop.secret}="  "\n')

    assert "Set the secret" in owner.get("/")
    assert list(told(node)) == ["bad_secret"]


def test_a_running_node_tells_of_its_environment_and_of_who_holds_the_slots(node, upstream, shop):
    other = share_shop(node, upstream, *AUTO)
    node.bnw("provider", "secret", "remove", other.secret)
    node.bnw("provider", "policy", shop.pay, "--max-concurrent", "1")
    node.env |= {other.secret: "key\u200b", "BNW_CALL_THREADS": "1"}
    hog, victim = Agent(node.start()), Agent(node)

    def problems():
        return {each["code"]: each["message"] for each in node.bnw("node", "status")["problems"]}

    def starve(tool, tool_input):
        waiting = victim.submit(tool, tool_input)
        assert list(problems()) == ["bad_secret"]
        Invocation.objects.filter(id=waiting["id"]).update(created_at=F("created_at") - timedelta(minutes=1))
        return waiting, problems()["queue_starved"]

    upstream.hold()
    hog.submit(shop.pay, payment())
    eventually(lambda: upstream.seen)
    waiting, message = starve(shop.pay, payment(2))
    assert f"limit of 1 call at once, held by 1 call of {hog.name} to {shop.name}" in message
    victim.api.post(f"/invocations/{waiting['id']}/cancel")
    waiting, message = starve(shop.read, {"id": "1"})
    assert f"threads are held by 1 call of {hog.name} to {shop.name}" in message

    upstream.release()
    assert victim.result(waiting)["state"] == "completed"
    assert list(problems()) == ["bad_secret"]


@pytest.mark.parametrize(
    ("step", "free", "expected"),
    [
        (20, [1000, 990, 980], "about 33 minutes"),
        (1200, [9000, 8800, 8600], "about 14 hours"),
        (86400, [9000, 8000, 7000], "about 7 days"),
        (20, [9000, 8990, 8980], None),  # A minute says nothing of five hours.
        (1200, [9000, 9000, 2000], None),  # One large file.
        (1200, [9000, 5000, 1000, 8000], None),  # Room was made.
        (20, [99], "Only 99 MiB"),
    ],
)
def test_a_disk_is_judged_by_how_fast_it_fills(node, monkeypatch, step, free, expected):
    for number, mebibytes in enumerate(free):
        monkeypatch.setattr(disk, "time", SimpleNamespace(time=lambda at=number * step: at))
        monkeypatch.setattr(shutil, "disk_usage", lambda _, left=mebibytes: SimpleNamespace(free=left * MIB))
        disk.note_free_space()

    messages = list(told(node).values())

    assert [expected in each and "bnw node retention DAYS" in each for each in messages] == [True] * bool(
        expected
    )


def test_metrics_go_by_service_and_outcome(node, upstream, shop):
    call(shop.read, 2)
    upstream.answer = lambda _: (404, {})
    call(shop.read)
    upstream.answer = lambda _: None
    call(shop.pay)
    ask("bot", shop.pay, payment(9))

    figures = scrape(node)

    assert {key[1:]: value for key, value in figures.items() if key[0] == "bnw_recent_calls"} == {
        ("completed", shop.name): 2,
        ("api_error", shop.name): 1,
        ("failed", shop.name): 1,
    }
    assert figures["bnw_unfinished_calls", "slot", shop.name] == figures["bnw_pending", "slot"] == 1
    assert figures["bnw_recent_errors", "effects_unknown"] == figures["bnw_recent_api_errors", "404"] == 1
    assert figures["bnw_invocations", "completed"] == figures["bnw_tools", "true"] == 3
    assert figures["bnw_recent_service_call_seconds", shop.name] == figures["bnw_recent_call_seconds",] > 0
    assert figures["bnw_oldest_pending_seconds",] > 0


def test_a_scrape_reads_no_more_of_a_longer_history(node, shop, monkeypatch):
    call(shop.read)
    monkeypatch.setattr(metrics, "_MOST_COUNTED_IN_A_SCRAPE", 100)
    old = Invocation.objects.get(state=State.COMPLETED)
    old.created_at = old.started_at = old.created_at - timedelta(days=1)

    def steps_after_adding(count):
        fields = {each.attname: getattr(old, each.attname) for each in Invocation._meta.fields}
        Invocation.objects.bulk_create(
            Invocation(**fields | {"id": os.urandom(16).hex()}) for _ in range(count)
        )
        cache.clear()
        eventually(lambda: scrape(node).get(("bnw_invocations", "completed")) == Invocation.objects.count())
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 100)
        scrape(node)
        connection.connection.set_progress_handler(None, 0)
        return len(steps)

    short, long = steps_after_adding(200), steps_after_adding(2000)
    assert 0 < long < 1.2 * short
