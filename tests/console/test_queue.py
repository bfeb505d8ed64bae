"""The queue's groups, and deciding on many, in the console, the commands and the API."""

import base64
import re

import pytest

from autopilot.calls import follow
from autopilot.doors.console import queue
from autopilot.invocations import decisions
from autopilot.invocations.fields import fields_of, text_in
from autopilot.invocations.reading import reload
from autopilot.people.actors import COMMAND_LINE
from tests.console.reader import ask
from tests.support.notes import Notes, note
from tests.support.shop import Agent, payment


@pytest.fixture
def notes(node, upstream):
    node.bnw("agent", "add", "bot")
    node.bnw("agent", "add", "other")
    return Notes(node, upstream)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def rows_of(page):
    return re.findall(r'<li id="request-(\w+)"', page.html)


def test_a_group_says_once_what_its_requests_share(node, owner, notes):
    first, second = (ask("bot", notes.put, note(number, title="Same", done=number == 2)) for number in (1, 2))
    page = owner.get("/queue/")
    assert "2 requests from bot (agent)" in page
    assert 'In each: book "work" body.title "Same"' in page
    assert ('id "1" body.done false' in page, 'id "2" body.done true' in page) == (True, True)

    text = node.run("provider", "queue").out
    assert text.count('body.title: "Same"') == 1
    assert f'{second.id[:12]} | id: "2", body.done: true' in text
    assert f"bnw provider run {first.id[:12]} {second.id[:12]} --revision 1" in text
    assert node.run("provider", "queue", "--full").out.count("Would send") == 2


def test_a_flood_hides_no_other_requester(node, owner, notes, monkeypatch):
    monkeypatch.setattr(queue, "GROUPS_A_PAGE", 2)
    monkeypatch.setattr(queue, "ROWS_A_GROUP", 2)
    for number in range(6):
        ask("bot", notes.delete, note(number))
        ask("bot", notes.get, note(number))
    late = ask("other", notes.delete, note("late"))

    assert late.id in rows_of(owner.get("/queue/"))
    assert "bot 12 other 1" in owner.get("/queue/")
    assert f"waiting-{late.id}" in owner.get("/").html
    assert late.id in node.run("provider", "queue", "--limit", 3).out
    assert rows_of(owner.get("/queue/?requester=other")) == [late.id]
    assert node.bnw("provider", "queue", "--requester", "bot", "--tool", notes.get)["count"] == 6
    assert "Did you mean bot?" in node.refused("provider", "queue", "--requester", "bott")["message"]


def test_a_decided_request_keeps_its_place_on_its_page(owner, notes, monkeypatch):
    monkeypatch.setattr(queue, "GROUPS_A_PAGE", 1)
    ask("bot", notes.get, note(0))
    asked = [ask("other", notes.delete, note(number)).id for number in range(3)]
    after = owner.get("/queue/?page=2").press("Decline", request=asked[1], reason="Keep it")
    assert (rows_of(after), "Page 2 of 2" in after, "Declined" in after) == (asked, True, True)
    assert after.response.redirect_chain[0][0].endswith(f"#request-{asked[1]}")
    assert "Keep it" in owner.get(f"/invocations/{asked[1]}/")


def test_only_what_was_shown_whole_runs_with_the_others(node, owner, notes):
    short, long, stale = (ask("bot", notes.put, note(1, text="x" * size)) for size in (1, 2000, 2))
    page = owner.get("/queue/")
    ticks = re.findall(r'type="checkbox" form="ticked" name="request" value="([^"]+)', page.html)
    decisions.decline(stale, by=COMMAND_LINE)
    after = page.press("Run the ticked", request=ticks)
    assert (reload(short).waiting_for, reload(long).waiting_for) == ("slot", "provider")
    assert ("2 requests stayed as they were" in after, "from its own page" in after) == (True, True)
    assert long.id[:12] not in node.run("provider", "queue").out.partition("Run these")[2]


def test_declining_the_unshown_spares_those_that_came_since(owner, notes, monkeypatch):
    monkeypatch.setattr(queue, "ROWS_A_GROUP", 1)
    shown, *unshown = (ask("bot", notes.delete, note(number)) for number in range(4))
    others = [shown, ask("other", notes.delete, note(1))]
    page = owner.get("/queue/")
    others.append(ask("bot", notes.delete, note("new")))
    [span] = re.findall(r'name="unshown" value="([^"]+)', page.html)
    page.press("Run the ticked", unshown=span)
    page.press("Decline the ticked", unshown=span)
    assert [reload(each).waiting_for for each in [*unshown, *others]] == [""] * 3 + ["provider"] * 3


def test_many_by_command(node, notes, upstream):
    first, second, *rest = (ask("bot", notes.delete, note(number)) for number in range(4))
    spared = ask("other", notes.delete, note(9))
    assert node.run("provider", "run", first.id, second.id, "--revision", 7).code == 1
    ran = node.bnw("provider", "run", first.id[:8], second.id, "--revision", 1)
    assert [(each["id"], each["status"]) for each in ran["invocations"]] == [
        (first.id, 200),
        (second.id, 200),
    ]

    for mistake in ([], [spared.id, "--requester", "bot"]):
        assert node.refused("provider", "decline", *mistake)["code"] == "usage"
    declined = node.bnw("provider", "decline", "--requester", "bot", "--reason", "Enough")
    assert [each["id"] for each in declined["invocations"]] == [each.id for each in rest]
    assert node.bnw("invoke", "show", rest[0].id)["error"]["message"] == "Enough"
    assert (reload(spared).is_pending, len(upstream.seen)) == (True, 2)


def test_many_by_api(served, upstream):
    notes, agent, api = Notes(served, upstream), Agent(served), served.api()
    first, second, third = (agent.submit(notes.delete, note(number)) for number in range(3))
    [group] = api.get("/queue", params={"tool": notes.name}).json()["groups"]
    assert (group["common"], group["rows"][1]["differs"]) == (['book: "work"'], ['id: "1"'])
    for route in ("/queue/run", "/queue/decline", f"/invocations/{first['id']}/current"):
        assert agent.api.post(route, json={}).status_code == 403
    assert agent.api.get("/invocations", params={"requester": "owner"}).status_code == 403
    assert api.post("/queue/run", json={"requests": [{"id": first["id"]}]}).status_code == 400
    assert api.post(f"/invocations/{first['id']}/current").json()["read"]["status"] == 200

    read = [{"id": first["id"], "revision": 1}, {"id": second["id"], "revision": 2}]
    [refused] = api.post("/queue/run", json={"requests": read}).json()["refused"]
    assert (refused["id"], refused["error"]["code"]) == (second["id"], "revision_changed")
    assert agent.result(first)["status"] == 200
    api.post("/queue/decline", json={"requester": agent.name, "reason": "No"}).raise_for_status()
    assert [agent.result(each)["error"]["message"] for each in (second, third)] == ["No", "No"]


def test_a_repeat_says_whose_the_other_was_and_whether_it_ran(node, owner, notes):
    first, second, third = (ask(name, notes.delete, note(1)) for name in ("bot", "other", "other"))
    assert "a request of bot, which has the same tool and input and has not run yet" in owner.get(
        f"/invocations/{second.id}/"
    )
    follow(decisions.approve(first, by=COMMAND_LINE), 10)
    assert "a request of bot, which has the same tool and input and was sent: Completed" in owner.get(
        f"/invocations/{third.id}/"
    )
    assert "Repeats a request of bot: Completed" in owner.get("/queue/")
    assert f"REPEATS {first.id[:12]} (bot's, Completed 200)" in node.run("provider", "queue", third.id).out


def test_a_page_keeps_each_decision_and_speaks_to_its_owner(node, owner, shop):
    asked = ask("bot", shop.pay, payment())
    url = f"/invocations/{asked.id}/"
    assert "provider" not in owner.get(url).text + node.run("provider", "queue").out
    page = owner.get(url).press("Run").press("Decline")
    assert re.search("Approved by owner .*Declined by owner", page.text)
    assert "provider" not in page
    names = {
        owner.client.get(f"{url}download/receipt/{query}")["Content-Disposition"]
        for query in ("", "?payloads=no")
    }
    assert len(names) == 2


def test_a_line_break_counts_once_in_a_reason(node, owner, shop):
    asked, reason = ask("bot", shop.pay, payment()), ("x" * 99 + "\n") * 19 + "x" * 99
    form = owner.get(f"/invocations/{asked.id}/respond/")
    form.press("Sign and send", answer="failure", reason=reason.replace("\n", "\r\n"))
    assert node.bnw("invoke", "show", asked.id)["error"]["message"] == reason


def test_base64_of_text_can_be_read(node, owner, notes):
    asked = ask("bot", notes.put, note(1, content=encoded("rm -rf <b>/\u202e\n")))
    for url in ("/queue/", f"/invocations/{asked.id}/"):
        assert "rm -rf <b>/\\u{202e}" in owner.get(url)
    assert "body.content is base64 of:\n  | rm -rf <b>/\\u{202e}" in node.run("provider", "queue").out
    assert node.bnw("invoke", "list", "--search", "rm -rf")["invocations"][0]["id"] == asked.id


def test_a_long_key_over_many_fields_is_not_repeated_for_each(node, owner, notes):
    asked = ask("bot", notes.put, note(1, **{"k" * 200_000: [[encoded("some text")]] * 5000}))
    assert len(owner.get(f"/invocations/{asked.id}/").html) < 1 << 20
    [request] = node.bnw("provider", "queue")["invocations"]
    assert 0 < len(str(request["decoded"])) < 20_000


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (base64.encodebytes(b"line\n" * 30).decode(), "line\n" * 30),
        (base64.urlsafe_b64encode(b"To: a@b.example???>>>!").decode().rstrip("="), "To: a@b.example???>>>!"),
        (f"data:text/plain;base64,{encoded('Grüße')}", "Grüße"),
        (base64.b64encode(b"\x89PNG\r\n\x1a\n").decode(), None),
        *((word, None) for word in ("main", "password", "Two words here", "0123456789abcdef", 12345678)),
    ],
)
def test_what_counts_as_base64_of_text(value, text):
    assert text_in(value) == text


def test_no_key_poses_as_another_place():
    assert [str(each) for each in fields_of({"a.b": 1, "a": {"b": [{"c": []}]}})] == [
        '"a.b": 1',
        "a.b[0].c: []",
    ]


def test_what_is_there_now_is_the_owners_own_read(node, owner, notes, upstream):
    thing = {"title": "Old", "size": 3, "tags": ["a", "b"], "by": {"name": "Ann", "age": 30}}
    upstream.answer = lambda _seen: (200, thing)
    deleting = ask("bot", notes.delete, note(7))
    assert '"title": "Old"' in owner.get("/queue/").press("Show what is there now")
    assert [(each.method, each.path) for each in upstream.seen] == [("GET", "/books/work/notes/7")]
    assert [each["tool"] for each in node.bnw("invoke", "list", "--requester", "owner")["invocations"]] == [
        notes.get
    ]
    assert reload(deleting).waiting_for == "provider"

    replacing = ask("bot", notes.put, note(7, title="Old", tags=["a"], by={"name": "Bo"}, new=1))
    current = node.bnw("provider", "current", replacing.id)
    assert [tuple(each.values()) for each in current["changes"]] == [
        ("tags", '["a","b"]', '["a"]'),
        ("by.name", '"Ann"', '"Bo"'),
        ("new", None, "1"),
    ]
    assert current["left_out"] == ["size"]
    assert '- by.name: "Ann"\n  + by.name: "Bo"' in node.run("provider", "current", replacing.id).out
    upstream.answer = lambda _seen: (404, {"title": "Not found"})
    assert node.bnw("provider", "current", replacing.id)["changes"] is None


def test_nothing_is_read_without_a_certain_read_of_that_address(node, owner, notes, upstream):
    asked = ask("bot", notes.delete, note(7))
    node.bnw("rest", "label", notes.get, "--set", "w")
    assert not owner.get("/queue/").has_button("Show what is there now")
    assert node.refused("provider", "current", asked.id)["code"] == "no_read"
    assert upstream.seen == []
