"""Finding a call again, and seeing what the API made of it."""

import re
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from autopilot.calls import follow
from autopilot.invocations import decisions, history, outcomes
from autopilot.models import Invocation
from autopilot.node_settings import put_setting
from autopilot.people.actors import COMMAND_LINE
from tests.console.reader import ask
from tests.support.shop import payment


@pytest.fixture
def listed(owner):
    return lambda query: re.findall(r'href="/invocations/(\w+)/"', owner.get(f"/invocations/?{query}").html)


def answered(upstream, shop, status):
    upstream.answer = lambda _seen: (status, {})
    return follow(decisions.approve(ask("bot", shop.pay, payment(status)), by=COMMAND_LINE), 10)


def test_an_apis_error_shows_wherever_the_call_does(node, owner, shop, upstream, listed):
    fine, broken = (answered(upstream, shop, status) for status in (200, 500))
    assert (broken.state, broken.status) == ("completed", 500)
    for url in (
        "/",
        "/invocations/",
        f"/invocations/{broken.id}/",
        f"/tools/{shop.pay}/",
        f"/queue/?kept={broken.id}",
    ):
        assert '<span class="pill bad">API error 500' in owner.get(url).html, url
    assert "API errors in 24 hours 1" in owner.get("/")
    assert listed("outcome=api_error") == listed("status=500") == [broken.id]
    assert listed("outcome=completed") == [fine.id]
    assert [each["id"] for each in node.bnw("invoke", "list", "--outcome", "api_error")["invocations"]] == [
        broken.id
    ]
    assert len(node.bnw("invoke", "list", "--state", "completed")["invocations"]) == 2
    assert all("API error 500" in node.run("invoke", *words).out for words in (["list"], ["show", broken.id]))


def test_the_statuses_of_an_earlier_release_are_read(shop, upstream, listed, monkeypatch):
    monkeypatch.setattr(outcomes, "_BATCH", 2)
    broken, *_ = [answered(upstream, shop, status) for status in (503, 200, 200)]
    Invocation.objects.update(status=None, answered_error=None)
    put_setting("statuses_unread_until", timezone.now().isoformat())
    assert len(listed("outcome=completed")) == 3
    for _ in range(3):
        outcomes.read_old_statuses()
    assert listed("status=503") == [broken.id]


def test_a_removed_agents_calls_are_found_and_marked(node, owner, shop, listed):
    old = ask("bot", shop.pay, payment())
    node.bnw("agent", "remove", "bot")
    assert listed(f"requester={old.requester_id}") == listed("requester=bot") == [old.id]
    node.bnw("agent", "add", "bot")
    new = ask("bot", shop.pay, payment())
    assert listed("requester=bot") == [new.id, old.id]
    assert owner.get("/invocations/?requester=bot").text.count("bot (removed)") == 1
    assert node.run("invoke", "list", "--requester", "bot").out.count("bot (removed)") == 1


def test_a_call_is_found_by_time_id_or_input(node, owner, shop, listed):
    old, new = (ask("bot", shop.pay, payment(note=note)) for note in ("Für März", "rent"))
    Invocation.objects.filter(id=old.id).update(created_at=datetime(2020, 3, 1, 12, tzinfo=UTC))
    assert 'body.note: "Für März", body.amount: 5' in owner.get("/invocations/")
    assert (
        listed(f"search={old.id[:8]}") == listed("search=MÄRZ+für") == listed("until=2020-03-01") == [old.id]
    )
    assert listed("since=2020-03-01T12:30") == listed("since=2h") == [new.id]
    assert listed("since=2020-03-01T12:30&zone=Europe/Berlin") == [new.id, old.id]
    assert "soon is not a time" in owner.get("/invocations/?since=soon")
    assert [each["id"] for each in node.bnw("invoke", "list", "--search", "rent")["invocations"]] == [new.id]


def test_a_search_says_where_it_stopped(owner, shop, listed, monkeypatch):
    monkeypatch.setattr(history, "_MOST_SEARCHED_BYTES", 1)
    wanted, newer = (ask("bot", shop.pay, payment(note=note)) for note in ("needle", "hay"))
    page = owner.get("/invocations/?search=needle")
    assert ("were searched back to" in page, f"before={newer.id}" in page.html) == (True, True)
    assert listed(f"search=needle&before={newer.id}") == [wanted.id]


def test_the_audit_trail_is_searched_by_its_own_words(owner, shop, upstream):
    approved, declined = (
        answered(upstream, shop, 200),
        decisions.decline(ask("bot", shop.pay, payment()), by=COMMAND_LINE),
    )
    for word, found in {"Approved": [approved.id], "declined+bot": [declined.id]}.items():
        assert re.findall(r'href="/invocations/(\w+)/"', owner.get(f"/audit/?search={word}").html) == found
    assert shop.name in owner.get("/audit/?search=shared")
