"""From submission to signed result, in each way to run."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from celery import Celery
from django.db import connections
from redis import Redis

from autopilot.crypto import envelopes
from autopilot.crypto.cards import read_card
from tests.support import eventually, free_port
from tests.support.shop import ASK, AUTO, KEY, Agent, payment, share_shop


def test_a_call_in_auto_reaches_the_api_once_and_ends_in_a_signed_result(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)

    done = agent.call(shop.pay, payment(7))

    assert (done["state"], done["error"], done["output"]["status"]) == ("completed", None, 200)
    assert (done["capability"], done["requester"]) == (shop.ids[shop.pay], agent.id)
    [seen] = upstream.seen
    assert (seen.method, seen.path, seen.json) == ("POST", "/payments", {"amount": 7, "note": "rent"})
    assert seen.headers["authorization"] == f"Bearer {KEY}"
    result = envelopes.verify(done["result"], "result", read_card(live.bnw("node", "id")["card"]).keys)
    assert (result["invocation"], result["state"]) == (done["id"], "completed")


def test_manual_is_the_default_and_runs_nothing_until_executed(live, upstream):
    shop, agent = share_shop(live, upstream, "--access", "account"), Agent(live)

    queued = agent.submit(shop.pay, payment(), wait=0.3)
    assert (queued["state"], queued["waiting_for"], upstream.seen) == ("queued", "provider", [])

    assert live.bnw("invoke", "execute", queued["id"][:10])["state"] == "completed"
    assert len(upstream.seen) == 1


def test_a_waiting_caller_is_answered_when_a_command_decides(live, upstream):
    shop, agent = share_shop(live, upstream, *ASK), Agent(live)
    to_run, to_decline = agent.submit(shop.pay, payment(1)), agent.submit(shop.pay, payment(2))

    with ThreadPoolExecutor() as pool:
        ran, declined = pool.submit(agent.result, to_run), pool.submit(agent.result, to_decline)
        live.bnw("provider", "run", to_run["id"], "--wait", "0")
        live.bnw("provider", "decline", to_decline["id"], "--reason", "Not this month")

    assert ran.result()["state"] == "completed"
    assert declined.result()["state"] == "rejected"
    assert declined.result()["error"] == {"code": "declined", "message": "Not this month"}
    assert [seen.json["amount"] for seen in upstream.seen] == [1]


def test_bad_input_is_rejected_with_a_signed_reason_and_never_sent(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)

    rejected = agent.call(shop.pay, payment(0))

    assert (rejected["state"], rejected["error"]["code"]) == ("rejected", "invalid_input")
    assert "body.amount" in rejected["error"]["message"]
    assert live.bnw("invoke", "verify", "-", stdin=live.bnw("invoke", "receipt", rejected["id"]))["valid"]
    assert upstream.seen == []


@pytest.mark.parametrize("status", [429, 503])
def test_an_error_status_is_an_answer_and_is_not_retried(served, upstream, status):
    upstream.answer = lambda seen: (status, {}, {"Retry-After": "0"})
    shop = share_shop(served, upstream, *AUTO)

    assert Agent(served).call(shop.pay, payment())["output"]["status"] == status
    assert len(upstream.seen) == 1


def test_a_lost_answer_says_effects_unknown_and_a_refused_connection_says_not_sent(live, upstream):
    upstream.answer = lambda seen: None
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)
    assert agent.call(shop.pay, payment())["error"]["code"] == "effects_unknown"
    assert len(upstream.seen) == 1

    upstream.url = f"http://127.0.0.1:{free_port()}"
    failed = agent.call(share_shop(live, upstream, *AUTO).pay, payment())
    assert (failed["state"], failed["error"]["code"]) == ("failed", "not_sent")


@pytest.mark.parametrize(("policy", "asked"), [(["--timeout", "0.5"], {}), ([], {"expires_in": 2})])
def test_a_call_ends_at_its_timeout_or_with_its_invocation(served, upstream, policy, asked):
    shop = share_shop(served, upstream, *AUTO, *policy)
    upstream.hold()

    failed = Agent(served).call(shop.pay, payment(), **asked)

    assert (failed["state"], failed["error"]["code"]) == ("failed", "effects_unknown")
    assert "time ran out" in failed["error"]["message"]


def test_a_pending_request_expires_and_can_no_longer_be_approved(served, upstream):
    shop = share_shop(served, upstream, *ASK, "--expires-after", "1")

    expired = Agent(served).call(shop.pay, payment(), expires_in=3600)

    assert (expired["state"], bool(expired["result"])) == ("expired", True)
    assert served.refused("provider", "run", expired["id"])["code"] == "already_decided"
    assert upstream.seen == []


def test_an_idempotency_key_gives_one_invocation_even_in_a_race(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)
    reordered = {"body": {"note": "rent", "amount": 5}}

    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda each: agent.call(shop.pay, each, key="k1"), [payment(), reordered] * 4)
        )

    assert {(each["id"], each["state"]) for each in answers} == {(answers[0]["id"], "completed")}
    assert len(upstream.seen) == 1
    clash = agent.post(shop.pay, payment(6), key="k1")
    assert (clash.status_code, clash.json()["error"]["code"]) == (409, "idempotency_conflict")
    assert Agent(live).call(shop.pay, payment(), key="k1")["id"] != answers[0]["id"]


def test_a_requester_can_cancel_until_the_call_runs(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO, "--max-concurrent", "1"), Agent(live)
    upstream.hold()
    running = agent.submit(shop.pay, payment(1))
    eventually(lambda: upstream.seen)
    queued = agent.submit(shop.pay, payment(2))
    assert queued["waiting_for"] == "slot"

    assert agent.api.post(f"/invocations/{queued['id']}/cancel").json()["state"] == "cancelled"
    assert agent.api.post(f"/invocations/{running['id']}/cancel").status_code == 409
    upstream.release()

    assert agent.result(running)["state"] == "completed"
    assert len(upstream.seen) == 1


def test_a_message_delivered_many_times_runs_once(shared_nodes, upstream):
    node = shared_nodes("workers")
    shop, agent = share_shop(node, upstream, *AUTO), Agent(node)
    manual = agent.submit(share_shop(node, upstream, "--access", "account").pay, payment(9))
    upstream.hold()
    invocation = agent.submit(shop.pay, payment())
    queue = f"bnw:{node.bnw('node', 'id')['id']}"
    with Celery(broker=node.redis.url, set_as_current=False, fixups=[]) as app:
        for name in [invocation["id"], manual["id"], "0" * 32] * 5:
            app.send_task("bnw.run_invocation", [name], queue=queue)
    with Redis(port=node.redis.port) as redis:
        eventually(lambda: not redis.llen(queue))  # The worker has taken them, with the call still open.
    time.sleep(0.3)
    upstream.release()

    assert agent.result(invocation)["state"] == "completed"
    assert agent.call(shop.read, {"id": "last"})["state"] == "completed"
    assert [seen.path for seen in upstream.seen] == ["/payments", "/items/last"]


def test_with_no_node_running_a_command_makes_the_call_itself(node, upstream):
    shop = share_shop(node, upstream, "--mode", "auto")

    done = node.bnw("invoke", "call", shop.read, "-", stdin={"id": "7"})

    assert (done["state"], done["output"]["body"]["path"]) == ("completed", "/items/7")
    assert node.bnw("invoke", "show", done["id"])["output"] == done["output"]
    assert [each["id"] for each in node.bnw("invoke", "list")["invocations"]] == [done["id"]]


def test_no_input_output_reason_or_secret_can_be_read_in_the_home_or_the_log(served, upstream):
    upstream.answer = lambda seen: (200, {"reply": "plain-output-marker"})
    shop, agent = share_shop(served, upstream, *AUTO), Agent(served)

    done = agent.call(shop.pay, payment(note="plain-input-marker"))
    rejected = agent.call(shop.pay, {"plain-field-marker": 1})

    assert "plain-output-marker" in json.dumps(done)
    assert "plain-field-marker" in json.dumps(rejected)
    eventually(lambda: done["id"] in served.log)
    files = [path for path in served.home.iterdir() if path.name != "provider-secrets.env"]
    # Closing a file drops this process's POSIX locks on it, so SQLite must let go of it first.
    connections.close_all()
    stored = b"".join(path.read_bytes() for path in files if path.is_file()) + served.log.encode()
    assert done["id"].encode() in stored
    for hidden in ("plain-input-marker", "plain-output-marker", "plain-field-marker", KEY, agent.token):
        assert hidden.encode() not in stored


def test_an_idempotency_key_still_finds_its_call_once_the_tool_is_gone(node, upstream):
    shop = share_shop(node, upstream, "--mode", "auto")
    call = ["invoke", "call", shop.pay, "-", "--idempotency-key"]
    first = node.bnw(*call, "once", stdin=payment())
    node.bnw("provider", "remove", shop.pay)

    assert node.bnw(*call, "once", stdin=payment()) == first
    assert node.refused(*call, "other", stdin=payment())["code"] == "unknown_tool"
