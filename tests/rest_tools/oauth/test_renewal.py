import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext
from datetime import timedelta
from unittest import mock

import pytest
from django.db import connection
from django.utils import timezone

from autopilot.access.capabilities import find_capability
from autopilot.errors import BnwError, Unavailable
from autopilot.models.sign_ins import SignIn
from autopilot.people.actors import COMMAND_LINE
from autopilot.runtime import runtime
from autopilot.services.oauth.renewal import TURN_SECONDS
from autopilot.services.oauth.tokens import keep
from rest_tools.apis import call_directly
from tests.rest_tools.oauth.issuer import CLIENT_SECRET, Notes
from tests.support import eventually
from tests.support.shop import Agent

EXPIRED = 0


def slowly(answer):
    time.sleep(0.3)  # Long enough for every other caller to arrive while the token is still the old one.
    return answer()


def call_at_once(notes, callers):
    capability, together = find_capability(notes.tool), threading.Barrier(callers)

    def call(_):
        together.wait()
        try:
            return call_directly(capability, {}, by=COMMAND_LINE)["status"]
        except BnwError as error:
            return error.code
        finally:
            connection.close()

    with ThreadPoolExecutor(callers) as threads:
        return list(threads.map(call, range(callers)))


def test_16_callers_in_4_processes_refresh_once(live, upstream):
    """Three processes call directly, and the node, or its worker, runs four invocations."""
    notes, agent = Notes(live, upstream), Agent(live)
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = slowly
    command = [sys.executable, "-m", "tests.rest_tools.oauth.caller", notes.tool]
    options = {"env": os.environ | live.env | {"BNW_HOME": str(live.home)}, "text": True}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
            )
            for _ in range(3)
        ]
        assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
        for process in processes:
            process.stdin.close()
        invocations = [agent.submit(notes.tool, {}) for _ in range(4)]
        statuses = [int(status) for process in processes for status in process.stdout.read().split()]
    statuses += [agent.result(each)["output"]["status"] for each in invocations]

    assert (statuses, notes.issuer.refreshes) == ([200] * 16, 1)
    SignIn.objects.filter(service__name=notes.name).update(expires_at=timezone.now())
    assert (agent.call(notes.tool, {})["output"]["status"], notes.issuer.refreshes) == (200, 2)


def test_a_lost_lock_spends_no_token_twice(notes):
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = slowly
    with mock.patch.object(runtime(), "lock", return_value=nullcontext()):
        assert (call_at_once(notes, 8), notes.issuer.refreshes) == ([200] * 8, 1)


def test_callers_share_one_failure(notes):
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = lambda _: slowly(lambda: (503, {}))
    assert (call_at_once(notes, 4), notes.issuer.refreshes) == (["not_sent"] * 4, 1)


@pytest.mark.parametrize(("expires_in", "refreshes"), [(90, 0), (50, 1), ("50", 1), (None, 0), ("soon", 0)])
def test_a_token_is_used_until_a_minute_before_it_expires(notes, expires_in, refreshes):
    notes.sign_in(expires_in)
    assert [notes.call()["status"] for _ in range(2)] == [200, 200]
    assert notes.issuer.refreshes == refreshes


def test_an_answer_without_a_refresh_token_keeps_the_old_one(notes):
    notes.sign_in(EXPIRED)
    notes.issuer.rotates, notes.issuer.expires_in = False, 30
    assert ([notes.call()["status"] for _ in range(2)], notes.issuer.refreshes) == ([200, 200], 2)


@pytest.mark.parametrize(
    "trouble",
    [
        (503, {"error": "invalid_grant"}),
        (429, {"error": "busy"}),
        (403, b"<html>"),
        None,
        (200, {"ok": False, "error": "internal_error"}),
        (400, {"error": "invalid_request"}),
        (400, b""),
    ],
)
def test_trouble_at_the_issuer_is_no_lost_sign_in(notes, trouble):
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = lambda _: trouble
    assert (notes.failed()["code"], notes.needs()) == ("not_sent", None)
    notes.issuer.meddle = lambda answer: answer()
    assert notes.call()["status"] == 200


def test_a_timeout_is_no_lost_sign_in(notes):
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = lambda _: slowly(lambda: None)
    with mock.patch("autopilot.services.oauth.grants.EXCHANGE_SECONDS", 0.05):
        assert (notes.failed()["code"], notes.needs()) == ("not_sent", None)


def test_a_token_in_its_last_minute_outlasts_trouble_at_the_issuer(notes):
    notes.sign_in(50)
    notes.issuer.meddle = lambda _: (503, {})
    assert (notes.call()["status"], notes.issuer.refreshes) == (200, 1)


def test_a_lost_answer_to_a_rotation_ends_in_a_new_sign_in(notes):
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = lambda answer: answer() and None
    assert notes.failed()["code"] == "not_sent"
    notes.issuer.meddle = lambda answer: answer()
    assert (notes.failed()["code"], notes.needs()) == ("sign_in_needed", "sign_in")


def test_a_rotated_token_outlasts_a_moments_trouble_with_the_database(notes):
    faults = [Unavailable("locked")]

    def keep_at_second_try(*arguments):
        if faults:
            raise faults.pop()
        keep(*arguments)

    notes.sign_in(EXPIRED)
    with mock.patch("autopilot.services.oauth.tokens.keep", keep_at_second_try):
        assert (notes.call()["status"], notes.issuer.refreshes, faults) == (200, 1, [])


def test_the_turn_of_a_crashed_process_runs_out(notes):
    notes.sign_in(EXPIRED)
    SignIn.objects.update(renewing_since=timezone.now() - timedelta(seconds=TURN_SECONDS - 0.1))
    assert notes.call()["status"] == 200


def test_a_late_refusal_does_not_undo_a_newer_sign_in(notes):
    def sign_in_meanwhile(_answer):
        notes.issuer.meddle = lambda answer: answer()
        notes.sign_in()
        connection.close()
        return 400, {"error": "invalid_grant"}

    notes.sign_in(EXPIRED)
    notes.issuer.meddle = sign_in_meanwhile
    assert notes.call()["status"] == 200


def test_a_refused_refresh_makes_calls_wait_until_the_next_sign_in(live, upstream):
    notes, agent = Notes(live, upstream), Agent(live)
    notes.sign_in(EXPIRED)
    notes.issuer.revoke()
    first = agent.submit(notes.tool, {})
    eventually(lambda: agent.get(first)["waiting_for"] == "sign_in")
    second = agent.submit(notes.tool, {})
    assert (second["waiting_for"], notes.issuer.refreshes) == ("sign_in", 1)
    notes.sign_in()
    assert [agent.result(each)["state"] for each in (first, second)] == ["completed"] * 2


def test_a_401_gets_a_fresh_token(notes):
    notes.sign_in(None)
    for _ in range(2):
        notes.issuer.access_tokens.clear()
        assert (notes.failed()["code"], notes.call()["status"]) == ("credentials_refused", 200)


@pytest.mark.parametrize("issuer_does", ["refresh", "fail", "give no refresh token"])
def test_401s_from_one_operation_stop_no_other(notes, issuer_does):
    notes.share("create", "--allow-side-effects")
    if issuer_does == "give no refresh token":
        notes.issuer.changing(refresh_token=None)
    notes.sign_in(None)
    if issuer_does == "fail":
        notes.issuer.meddle = lambda _: (503, {})
    refuses = ("POST", "/notes")
    notes.upstream.answer = lambda seen: (
        (401, {}) if (seen.method, seen.path) == refuses else notes.issuer(seen)
    )

    for _ in range(4):
        assert notes.node.refused("rest", "call", f"{notes.name}_create")["code"] == "credentials_refused"

    assert (notes.needs(), notes.call()["status"]) == (None, 200)
    assert issuer_does != "refresh" or notes.issuer.refreshes == 1


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_client_credentials_are_fetched_when_needed_and_reused(node, upstream, method):
    notes = Notes(node, upstream, "--oauth-flow", "client-credentials")
    notes.issuer.client.methods = [method]
    assert [notes.call()["status"] for _ in range(2)] == [200, 200]
    assert (len(notes.issuer.access_tokens), notes.issuer.asked[-1]["scope"]) == (1, "notes.view")
    asked = len(notes.issuer.asked)
    assert node.bnw("rest", "authorize", notes.name)["signed_in"]
    assert len(notes.issuer.asked) == asked + 1


def test_a_refused_client_secret_is_mended_by_setting_another(notes):
    notes.sign_in(EXPIRED)
    notes.node.bnw("provider", "secret", "set", notes.secret, stdin="mistyped")
    assert ("invalid_client" in notes.failed()["message"], notes.needs()) == (True, "sign_in")
    notes.node.bnw("provider", "secret", "set", notes.secret, stdin=CLIENT_SECRET)
    assert notes.call()["status"] == 200
