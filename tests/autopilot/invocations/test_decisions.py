"""The queue, approvals, and answers by hand."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import eventually
from tests.support.shop import ASK, DOCUMENT, KEY, Agent, payment, share_shop


def ask(node, tool, tool_input):
    return node.bnw("invoke", "call", tool, "-", stdin=tool_input)["id"]


def test_the_queue_shows_the_input_and_the_exact_request_with_its_credential_masked(node, upstream):
    shop = share_shop(node, upstream, *ASK)
    first, second = ask(node, shop.pay, payment(12)), ask(node, shop.pay, payment(12))
    ask(node, shop.pay, payment(13))

    queue = node.bnw("provider", "queue")["invocations"]

    assert [each["repeats"] for each in queue] == [None, first, None]
    assert (queue[1]["id"], queue[1]["input"], queue[1]["letter"]) == (second, payment(12), "x")
    assert KEY not in json.dumps(queue)
    node.bnw("provider", "run", second)
    [seen], shown = upstream.seen, queue[1]["request"]
    assert (shown["method"], shown["url"]) == (seen.method, upstream.url + seen.target)
    assert shown["body"].encode() == seen.body
    assert shown["headers"]["Authorization"].startswith("Bearer *")


def test_a_request_cannot_steer_the_terminal_or_hide_text(node, upstream):
    ask(node, share_shop(node, upstream, *ASK).pay, payment(note="\x1b[2Kpay\u202e\u009b\u200b"))

    shown = node.run("provider", "queue").out

    assert not set("\x1b\u202e\u009b\u200b") & set(shown)
    assert r"\u{202e}" in shown


def test_of_many_who_approve_at_once_one_runs_it_and_the_rest_are_told(live, upstream):
    shop, agent, owner = share_shop(live, upstream, *ASK), Agent(live), live.api()
    queued = agent.submit(shop.pay, payment())

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: owner.post(f"/invocations/{queued['id']}/run"), range(6)))

    assert sorted(each.status_code for each in answers) == [200, 409, 409, 409, 409, 409]
    assert all("owner (API)" in each.text for each in answers if each.status_code == 409)
    assert agent.result(queued)["state"] == "completed"
    assert len(upstream.seen) == 1


def test_a_new_revision_voids_an_approval(served, upstream):
    shop, agent = share_shop(served, upstream, *ASK, "--max-concurrent", "1"), Agent(served)
    upstream.hold()
    blocker, approved = agent.submit(shop.pay, payment(1)), agent.submit(shop.pay, payment(2))
    served.bnw("provider", "run", blocker["id"], "--wait", "0")
    eventually(lambda: upstream.seen)
    assert served.bnw("provider", "run", approved["id"], "--wait", "0")["waiting_for"] == "slot"

    document = served.bnw("rest", "import", "-", stdin=DOCUMENT)["hash"]
    served.bnw(
        "rest", "share", document, "sendPayment", "--name", shop.name, "--server", f"{upstream.url}/v2"
    )
    upstream.release()

    assert agent.result(blocker)["state"] == "completed"
    assert agent.get(approved, wait=0.4)["waiting_for"] == "provider"
    assert served.refused("provider", "run", approved["id"], "--revision", "1")["code"] == "revision_changed"
    assert served.bnw("provider", "run", approved["id"], "--revision", "2")["state"] == "completed"
    assert [seen.path for seen in upstream.seen] == ["/payments", "/v2/payments"]


def test_an_answer_by_hand_that_races_a_worker_has_exactly_one_winner(live, upstream):
    shop, agent, owner = share_shop(live, upstream, *ASK), Agent(live), live.api()
    requests = [agent.submit(shop.pay, payment(amount)) for amount in range(1, 13)]

    def race(request):
        with ThreadPoolExecutor(2) as pool:
            pool.submit(owner.post, f"/invocations/{request['id']}/run")
            answer = pool.submit(
                owner.post, f"/invocations/{request['id']}/provider-respond", json={"text": "hand"}
            )
        return answer.result().status_code

    statuses = [race(request) for request in requests]

    outputs = [agent.result(request)["output"] for request in requests]
    assert [output == "hand" for output in outputs] == [status == 200 for status in statuses]
    lost = [amount for amount, status in enumerate(statuses, 1) if status == 409]
    assert sorted(seen.json["amount"] for seen in upstream.seen) == lost


def test_a_running_call_cannot_be_answered_by_hand(served, upstream):
    shop, agent = share_shop(served, upstream, "--mode", "auto", "--access", "account"), Agent(served)
    upstream.hold()
    running = agent.submit(shop.pay, payment())
    eventually(lambda: upstream.seen)

    assert "already running" in served.refused("invoke", "respond", running["id"], "--text", "no")["message"]


@pytest.mark.parametrize(
    ("name", "content", "output"),
    [
        ("a.json", b'\xef\xbb\xbf{"paid": true}\r\n', {"paid": True}),
        ("a.json", '// by hand\n{"paid": "é"}'.encode("utf-16"), {"paid": "é"}),
        ("a.txt", "reçu".encode(), "reçu"),
        ("a.png", b"\x89PNG\xff", {"media_type": "application/octet-stream", "base64": "iVBOR/8="}),
    ],
)
def test_answering_with_a_file(node, upstream, tmp_path, name, content, output):
    request = ask(node, share_shop(node, upstream).pay, payment())
    (tmp_path / name).write_bytes(content)

    done = node.bnw("invoke", "respond", request, tmp_path / name)

    assert (done["state"], done["output"], upstream.seen) == ("completed", output, [])
    assert node.bnw("invoke", "verify", "-", stdin=node.bnw("invoke", "receipt", request))["valid"]


def test_an_output_that_breaks_the_contract_leaves_the_request_pending(node, upstream):
    request = ask(node, share_shop(node, upstream).pay, payment())

    def refusal(content, media_type):
        return node.refused("invoke", "respond", request, "-", "--media-type", media_type, stdin=content)[
            "message"
        ]

    assert "It accepts application/json" in refusal(b"x", "image/png")
    assert "line 1, column 2" in refusal(b"{oops", "application/json")
    assert "not UTF-8" in refusal(b"\xff", "text/plain")
    failed = node.bnw("invoke", "respond", request, "--failure", "The bank is closed")
    assert (failed["state"], failed["error"]["message"]) == ("failed", "The bank is closed")


def test_an_output_too_large_for_the_api_goes_through_prepare_output(make_node, upstream, tmp_path):
    node = make_node().start()
    shop, large = share_shop(node, upstream), b"\xff" * (16 * 1024 * 1024 + 1)
    request, other = ask(node, shop.pay, payment(1)), ask(node, shop.pay, payment(2))

    answer = node.api().post(
        f"/invocations/{request}/provider-respond", json={"base64": base64.b64encode(large).decode()}
    )
    assert (answer.status_code, "prepare-output" in answer.text) == (413, True)

    node.bnw("invoke", "prepare-output", request, "-", "-o", tmp_path / "sealed", stdin=large)
    assert large[:64] not in (tmp_path / "sealed").read_bytes()
    assert node.refused("invoke", "respond", other, tmp_path / "sealed")["code"] == "bad_evidence"
    done = node.bnw("invoke", "respond", request, tmp_path / "sealed")
    assert base64.b64decode(done["output"]["base64"]) == large


def test_the_audit_trail_says_who_decided_what(node, upstream):
    shop = share_shop(node, upstream, *ASK)
    node.bnw("agent", "add", "ada")
    node.bnw("provider", "grant", shop.name, "ada")
    request = ask(node, shop.pay, payment(note="private"))
    node.bnw("provider", "run", request)

    entries = node.bnw("node", "audit")["entries"][::-1]

    actions = ["secret.set", "import", "share", "policy", "agent.add", "grant.give", "invocation.approve"]
    assert [each["action"] for each in entries] == actions
    assert (entries[-1]["actor"], entries[-1]["subject"]) == ("owner (command line)", request)
    assert KEY not in str(entries)
    assert "private" not in str(entries)


def test_retention_purges_payloads_and_keeps_the_evidence(node, upstream):
    shop = share_shop(node, upstream)
    done, pending = ask(node, shop.pay, payment(1)), ask(node, shop.pay, payment(2))
    node.bnw("invoke", "execute", done)

    assert node.bnw("node", "retention", "1") == {"days": 1, "purged": 0}
    assert node.bnw("node", "retention", "0") == {"days": 0, "purged": 1}

    shown, receipt = node.bnw("invoke", "show", done), node.bnw("invoke", "receipt", done)
    assert (shown["state"], shown["output"], shown["purged"], receipt["input"]) == (
        "completed",
        None,
        True,
        None,
    )
    assert node.bnw("invoke", "verify", "-", stdin=receipt)["valid"]
    assert node.bnw("invoke", "execute", pending)["state"] == "completed"


def test_the_queue_opens_only_a_few_large_inputs_and_shows_any_one_when_asked(node, upstream):
    shop = share_shop(node, upstream)
    notes = ["a" * 600_000, "b" * 600_000, "small"]
    _, second, _ = (node.bnw("invoke", "call", shop.pay, "-", stdin=payment(note=note)) for note in notes)

    listed = node.bnw("provider", "queue")["invocations"]

    assert [each["input"] for each in listed] == [payment(note=notes[0]), None, payment(note="small")]
    assert f"bnw provider queue {second['id'][:12]}" in node.run("provider", "queue").out
    assert notes[1] in node.run("provider", "queue", second["id"]).out
