"""The queue and an invocation's page."""

import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from autopilot.calls import call, follow
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.crypto.receipts import verify_receipt
from autopilot.invocations.presenting import invocation_as_json
from autopilot.invocations.reading import reload
from autopilot.invocations.requests import CallOptions
from autopilot.models import Role
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.identities import find_identity
from autopilot.setup.nodes import add_node
from tests.console.reader import Reader, ask
from tests.support.shop import KEY, payment


@pytest.fixture
def asked(shop):
    return ask("bot", shop.pay, payment())


def page_of(reader, invocation):
    return reader.get(f"/invocations/{invocation.id}/")


def test_the_queue_shows_the_exact_request_without_the_key(owner, asked, upstream):
    queue = owner.get("/queue/")
    assert f"POST {upstream.url}/payments" in queue
    assert '{"amount":5,"note":"rent"}' in queue
    assert "<title>(1) Queue" in queue.html
    assert KEY not in queue.html


def test_of_two_people_the_second_is_told_what_happened(owner, asked, upstream):
    first, second = owner.get("/queue/"), page_of(Reader().sign_in(), asked)
    assert "About to run" in first.press("Run")
    assert "already approved by owner (console)" in second.press("Run")
    follow(asked, 10)
    assert "already completed" in second.press("Run")
    assert "already completed" in second.press("Decline")
    assert len(upstream.seen) == 1


def test_run_is_of_the_revision_that_was_shown(node, owner, shop, asked):
    shown = page_of(owner, asked)
    node.bnw("rest", "label", shop.pay, "--set", "w")
    assert "has changed since you looked" in shown.press("Run")
    assert "before you run it" in shown.press("Run", revision=None)
    assert reload(asked).waiting_for == "provider"
    assert "changed while you were looking" in owner.get(f"{shown.path}?revision=1")


def test_a_poll_gets_a_page_only_when_there_is_news(owner, shop):
    def address(page):
        return re.search(r'id="live"[^>]*hx-get="([^"]+)', page.html)[1].replace("&amp;", "&")

    polls = [address(owner.get(url)) for url in ("/", "/queue/")]
    assert [owner.get(url, HX_Request="true").status for url in polls] == [204, 204]
    ask("bot", shop.pay, payment())
    assert all(shop.pay in owner.get(url, HX_Request="true") for url in polls)


@pytest.mark.parametrize("length", [2_000, 200_000])
def test_what_the_queue_cannot_show_whole_cannot_be_run_from_it(owner, shop, length):
    asked = ask("bot", shop.pay, payment(note=" " * length + "the end"))
    queue = owner.get("/queue/")
    assert (queue.has_button("Run"), ">Read</a>" in queue.html) == (False, True)
    assert ("the end" if length < 100_000 else "This is only the beginning") in page_of(owner, asked)
    assert b"the end" in owner.client.get(f"/invocations/{asked.id}/download/input/").content


def test_a_repeat_is_pointed_out(owner, shop, asked):
    assert "This repeats" in page_of(owner, ask("bot", shop.pay, payment()))
    assert "This repeats" not in page_of(owner, asked)


def test_a_grant_from_the_request_runs_nothing_by_itself(node, owner, shop):
    node.bnw("provider", "policy", shop.pay, "--mode", "auto", "--access", "grants")
    asked = ask("bot", shop.pay, payment())
    shown = page_of(owner, asked)
    assert not shown.has_button("Run")
    assert shown.press("Grant this tool").confirm().has_button("Run")
    assert reload(asked).waiting_for == "provider"


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ({"text": "one\r\ntwo"}, {"output": "one\ntwo"}),
        ({"text": '{"paid": true}', "text_type": "application/json"}, {"output": {"paid": True}}),
        (
            {"answer": "failure", "reason": "No funds"},
            {"error": {"code": "reported_failure", "message": "No funds"}},
        ),
    ],
)
def test_responding_by_hand(owner, asked, upstream, typed, expected):
    done = owner.get(f"/invocations/{asked.id}/respond/").press("Sign and send", **typed)
    assert "Signatures verified" in done
    assert invocation_as_json(reload(asked)).items() >= expected.items()
    assert upstream.seen == []


def test_an_answer_that_breaks_the_contract_is_kept_to_mend(owner, asked):
    form = owner.get(f"/invocations/{asked.id}/respond/")
    mistaken = form.press("Sign and send", text='{"paid": }', text_type="application/json")
    assert (mistaken.status, '{"paid": }' in mistaken, "The output is" in mistaken) == (422, True, True)
    huge = SimpleUploadedFile("huge.bin", bytes((16 << 20) + 1))
    assert "up to 16 MiB" in form.press("Sign and send", answer="file", file=huge)
    assert reload(asked).is_pending


def test_downloads_are_never_pages_and_the_receipt_verifies(owner, asked):
    upload = SimpleUploadedFile("page.html", b"<script>alert(1)</script>")
    owner.get(f"/invocations/{asked.id}/respond/").press("Sign and send", answer="file", file=upload)
    output = owner.client.get(f"/invocations/{asked.id}/download/output/")
    assert (output.content, output["Content-Type"]) == (
        b"<script>alert(1)</script>",
        "application/octet-stream",
    )
    receipt = json.loads(owner.client.get(f"/invocations/{asked.id}/download/receipt/").content)
    assert verify_receipt(receipt).result["by_hand"] is True


def test_trying_a_tool_is_one_call_however_often_it_is_clicked(node, owner, shop):
    tool = owner.get(f"/tools/{shop.pay}/")
    mistaken = tool.press("Try it", input='{"body": {"amount": "five"}}')
    assert (mistaken.status, "body.amount" in mistaken, '"five"' in mistaken) == (422, True, True)
    assert tool.press("Try it").path == tool.press("Try it").path
    [waiting] = node.bnw("provider", "queue")["invocations"]
    assert waiting["input"] == {"body": {"amount": 1}}


def test_purged_calls_still_have_a_page(owner, asked):
    page_of(owner, asked).press("Decline")
    owner.get("/settings/").press("Save days", days=0).press("Erase older ones")
    assert "It was purged" in page_of(owner, asked)


def test_a_call_sent_to_another_node_is_not_ours_to_answer(node, owner, upstream):
    upstream.answer = lambda _seen: None
    add_node(
        Role.CONTACT, sign_card(Keys.generate(), "studio", upstream.url).envelope, {}, by=COMMAND_LINE
    ).apply()
    sent = call(find_identity("owner"), "their_tool", {"size": 3}, CallOptions(), node="studio")
    shown = owner.get(f"/invocations/{sent.id}/respond/")
    assert ("asked studio" in shown, '"size": 3' in shown) == (True, True)
    assert [shown.has_button(each) for each in ("Run", "Decline", "Cancel the request")] == [
        False,
        False,
        True,
    ]
    assert "owner to studio" in owner.get("/invocations/?tool=their")
    assert "Nothing waits for you" in owner.get("/queue/")
