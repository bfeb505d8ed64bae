"""Calls to a server that the node starts."""

import json
import os
import signal

import pytest

from autopilot import calls
from autopilot.invocations.payloads import output_of
from autopilot.invocations.requests import CallOptions
from autopilot.people.identities import find_identity
from tests.autopilot.backends.servers import TOKEN, SdkServer, call
from tests.support import eventually

AUTO = ("--all", "--mode", "auto", "--secret-env", "KEY=BOX_KEY")


def process_of(node):
    return call(node, "box_one")["output"]["structuredContent"]["pid"]


def test_a_server_built_on_the_sdk(node, tmp_path, monkeypatch, log):
    monkeypatch.setenv("OTHER_KEY", "not for this server")
    server = SdkServer(tmp_path)
    node.bnw("provider", "add-mcp", "shop", "--command", server.command, *AUTO, "--env", "REGION=eu")

    greeted = call(node, "shop_greet", {"name": "Zoë", "title": None})["output"]
    assert greeted["structuredContent"] == {"greeting": "Hello, Zoë", "title": None, "protocol": "2025-11-25"}
    assert "Hello, Zoë" in greeted["content"][0]["text"]
    assert greeted["isError"] is False
    assert call(node, "shop_greet", {"name": 7})["error"]["code"] == "invalid_input"

    seen = call(node, "shop_environment")["output"]
    assert (seen["structuredContent"]["KEY"], seen["structuredContent"]["REGION"]) == ("[redacted]", "eu")
    usual = {"HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"}
    assert set(seen["structuredContent"]) - usual == {"KEY", "REGION"}

    refused = call(node, "shop_refuse")["output"]
    assert refused["isError"] is True
    errors = node.bnw("invoke", "list", "--outcome", "api_error")["invocations"]
    assert [each["tool"] for each in errors] == ["shop_refuse"]
    assert "[redacted] has no credit" in refused["content"][0]["text"]

    node.bnw("provider", "policy", "shop_hang", "--timeout", 1)
    hung = call(node, "shop_hang")["error"]
    assert (hung["code"], "in time" in hung["message"]) == ("effects_unknown", True)
    assert (len(server.noted("processes")), server.alive) == (3, [])

    flooded = call(node, "shop_flood")["error"]
    assert (flooded["code"], "8 MiB" in flooded["message"], server.alive) == ("bad_answer", True, [])

    died = call(node, "shop_die")
    assert (died["error"]["code"], "status 3" in died["error"]["message"]) == ("effects_unknown", True)
    receipt = node.bnw("invoke", "receipt", died["id"])
    assert node.bnw("invoke", "verify", "-", stdin=receipt)["valid"]
    assert "dying" not in json.dumps(died) + log.text
    assert server.calls == ["greet", "hang", "flood", "die"]


def test_a_process_serves_call_after_call_until_its_secret_changes_or_it_dies(node, box):
    box.add(node, *AUTO)
    first = process_of(node)
    assert process_of(node) == first
    node.bnw("provider", "secret", "set", "BOX_KEY", stdin="another-key-123")
    second = process_of(node)
    os.kill(second, signal.SIGKILL)
    assert len({first, second, process_of(node)}) == 3
    assert len(box.calls) == 4


def test_an_idle_process_ends_after_its_keep_alive(node, box):
    box.add(node, *AUTO, "--keep-alive", 0)
    assert process_of(node) not in box.alive
    box.add(node, *AUTO, "--keep-alive", 0.1)
    process = process_of(node)
    eventually(lambda: process not in box.alive)


def test_the_command_runs_where_it_was_added(node, box, monkeypatch):
    with monkeypatch.context() as there:
        there.chdir(box.folder)
        box.add(node, *AUTO)
    assert call(node, "box_one")["output"]["structuredContent"]["cwd"] == str(box.folder)


@pytest.mark.parametrize(
    ("before", "code"),
    [
        ("while True: print('x' * 65536, end='')", "bad_answer"),
        ("while True: send(method='notifications/message', params={'data': 'x' * 9999})", "bad_answer"),
        ("while True: print('x' * 65536, file=sys.stderr)", "bad_answer"),
        ("os.close(1); import time; time.sleep(60)", "effects_unknown"),
        ("import subprocess; subprocess.Popen(['sleep', '60']); sys.exit()", "effects_unknown"),
    ],
    ids=["one endless line", "notifications", "stderr", "closes its output", "leaves a child with its pipes"],
)
def test_a_server_out_of_order_ends_that_one_call(node, box, before, code):
    box.add(node, *AUTO)
    box.script(before={"tools/call": before})
    assert call(node, "box_one")["error"]["code"] == code
    assert (box.calls, box.alive) == (["one"], [])
    box.script(before={})
    assert call(node, "box_one")["state"] == "completed"


def test_a_server_that_cannot_start_was_sent_nothing_and_only_the_log_says_why(node, box, log):
    box.add(node, *AUTO)
    box.script(before={"tools/list": "sys.exit('bad key ' + os.environ['KEY'])"})
    error = call(node, "box_one")["error"]
    assert error == {
        "code": "not_sent",
        "message": "The MCP server ended with status 1 before it answered. The tool was not called.",
    }
    assert "bad key [redacted]" in log.text


def test_a_server_that_hangs_before_the_call_was_sent_nothing(node, box):
    box.add(node, *AUTO, "--timeout", 0.2)
    box.script(before={"initialize": "import time; time.sleep(60)"})
    assert call(node, "box_one")["error"]["code"] == "not_sent"
    assert (box.calls, box.alive) == ([], [])


def test_a_large_input_and_a_chatty_server_do_not_block_each_other(node, box):
    box.add(node, *AUTO)
    box.script(before={"tools/call": "print('log ' * 100_000, file=sys.stderr)"})
    text = "é" * 500_000
    assert call(node, "box_one", {"text": text})["output"]["structuredContent"]["arguments"] == {"text": text}


def test_a_server_gets_its_ping_answered_and_nothing_else(node, box):
    box.add(node, *AUTO)
    ask = "for m in ('ping', 'roots/list'): send(id=request['id'], method=m); params[m] = json.loads(input())"
    box.script(before={"tools/call": ask})
    told = call(node, "box_one")["output"]["structuredContent"]
    assert (told["ping"]["result"], told["roots/list"]["error"]["code"]) == ({}, -32601)


@pytest.mark.parametrize(
    ("answer", "code", "told"),
    [
        ({"error": {"code": -32602, "message": f"{'x' * 480} {TOKEN}"}}, "tool_error", "[redacted]"),
        ({"result": {"content": "text"}}, "bad_answer", "does not follow MCP"),
        ({"result": {"content": [], "structuredContent": {TOKEN: float("nan")}}}, "bad_answer", "NaN"),
    ],
)
def test_an_answer_that_cannot_be_passed_on(node, box, answer, code, told):
    box.add(node, *AUTO)
    box.script(answers={"tools/call": answer})
    error = call(node, "box_one")["error"]
    assert error["code"] == code
    assert told in error["message"]
    assert TOKEN[:10] not in error["message"]


def test_half_an_emoji_does_not_cost_the_answer(node, box):
    box.add(node, *AUTO)
    box.script(answers={"tools/call": {"result": {"content": [{"type": "text", "text": "cut \ud83d"}]}}})
    assert call(node, "box_one")["output"]["content"] == [{"type": "text", "text": "cut ?"}]


def test_the_queue_shows_the_call_and_a_missing_secret_holds_it(node, box):
    box.add(node, *AUTO, "--mode", "ask")
    call(node, "box_one", {"text": "hi"})
    [request] = node.bnw("provider", "queue")["invocations"]
    assert (request["request"]["url"], request["request"]["headers"]) == (box.command, {"KEY": "<BOX_KEY>"})
    assert json.loads(request["request"]["body"])["params"] == {"name": "one", "arguments": {"text": "hi"}}
    node.bnw("provider", "secret", "remove", "BOX_KEY")
    assert node.bnw("invoke", "show", request["id"])["waiting_for"] == "secret"


def test_a_process_serves_one_requester(node, box):
    box.add(node, *AUTO, "--access", "account")
    agent = find_identity(node.bnw("agent", "add", "coder")["id"])

    def agents_process():
        done = calls.follow(calls.call(agent, "box_one", {}, CallOptions()), 20)
        return output_of(done)["structuredContent"]["pid"]

    owners, agents = process_of(node), agents_process()
    assert owners != agents
    assert (process_of(node), agents_process()) == (owners, agents)
