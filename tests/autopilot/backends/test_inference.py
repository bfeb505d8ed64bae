"""Calls to a model."""

import json

import pytest

from tests.autopilot.backends.servers import TOKEN, call

ADD = ("provider", "add-model", "llm")
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def model_server(seen):
    if seen.method == "GET":
        return 200, {"data": [{"id": "/models/tiny.gguf"}, {"id": "llama3:latest"}]}
    message = {"role": "assistant", "content": f"You sent {seen.headers.get('authorization')}"}
    return 200, {
        "model": "/models/tiny.gguf",
        "choices": [{"message": message, "finish_reason": "length"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 4, "total_tokens": 13},
        "timings": {},
    }


@pytest.fixture
def added(node, upstream):
    upstream.answer = model_server
    caps = ("--max-tokens", 64, "--max-input-chars", 100)
    where = ("--url", upstream.url, "--model", "/models/tiny.gguf", "--secret-env", "BOX_KEY")
    added = node.bnw(*ADD, *where, *caps, "--mode", "auto")
    upstream.seen.clear()
    return added


def test_a_chat(node, upstream, added):
    assert (added["capabilities"][0]["kind"], added["needs"]) == ("inference.chat", [])
    assert call(node, "llm_chat", {**HELLO, "temperature": 0})["output"] == {
        "content": "You sent Bearer [redacted]",
        "finish_reason": "length",
        "usage": {"prompt_tokens": 9, "completion_tokens": 4},
    }
    [sent] = upstream.seen
    assert (sent.path, sent.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {TOKEN}")
    assert sent.json == {
        "model": "/models/tiny.gguf",
        **HELLO,
        "temperature": 0,
        "max_tokens": 64,
        "stream": False,
    }


def test_content_in_parts_and_a_refusal_are_read(node, upstream, added):
    parts = [
        {"type": "thinking", "text": "Hm."},
        {"type": "text", "text": "Hel"},
        {"type": "text", "text": "lo"},
    ]
    for said, content, refusal in [
        ({"content": parts}, "Hello", None),
        ({"content": None, "refusal": "No."}, "No.", "No."),
        ({"content": [{"type": "refusal", "refusal": "No."}]}, "No.", "No."),
    ]:
        upstream.answer = lambda _, said=said: (200, {"choices": [{"message": said}]})
        output = call(node, "llm_chat", HELLO)["output"]
        assert (output["content"], output.get("refusal")) == (content, refusal)


def test_a_caller_can_lower_the_cap(node, upstream, added):
    call(node, "llm_chat", {**HELLO, "max_tokens": 5.0})
    assert b'"max_tokens": 5,' in upstream.seen[0].body


def test_nothing_else_gets_through(node, upstream, added):
    refused = [
        ({"max_tokens": 65}, "max_tokens"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"max_tokens": None}, "max_tokens"),
        ({"max_completion_tokens": 999}, "max_completion_tokens"),
        ({"n": 50}, "n"),
        ({"model": "large"}, "model"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "content"),
        ({"messages": [{"role": "user", "content": "x" * 51}] * 2}, "limit of 100"),
    ]
    for more, told in refused:
        invocation = call(node, "llm_chat", HELLO | more)
        assert invocation["state"] == "rejected", more
        assert told in invocation["error"]["message"]
    assert upstream.seen == []


def test_adding_again_changes_only_what_it_says(node, upstream, added):
    [again] = node.bnw(*ADD, "--cap-field", "max_completion_tokens", "--drop", "BOX_KEY")["capabilities"]
    assert (again["id"], again["status"]) == (added["capabilities"][0]["id"], "updated")
    assert call(node, "llm_chat", HELLO)["output"]["content"] == "You sent None"
    assert upstream.seen[-1].json["max_completion_tokens"] == 64
    assert "max_tokens" not in upstream.seen[-1].json


def test_a_model_that_the_server_does_not_list_is_pointed_out(node, added):
    assert node.bnw(*ADD, "--model", "llama3")["needs"] == []
    assert "Did you mean llama3:latest?" in node.bnw(*ADD, "--model", "lama3:latest")["needs"][0]


@pytest.mark.parametrize(
    ("answer", "code", "told"),
    [
        (None, "effects_unknown", "from the server"),
        ((401, {"error": {"message": f"Bad key {TOKEN[:9]}***"}}), "credentials_refused", "401"),
        ((400, {"error": {"message": f"Too long for {TOKEN}"}}), "model_error", "Too long for [redacted]"),
        ((404, {"error": "model not found"}), "model_error", "404: model not found"),
        ((503, b"<html>"), "bad_answer", "503"),
        ((200, {"choices": []}), "bad_answer", "no chat completion"),
        ((200, b"[" * 100_000), "bad_answer", "no chat completion"),
        ((200, b" " * (9 << 20)), "bad_answer", "over the limit"),
    ],
    ids=["dies", "key", "context", "unknown model", "gateway", "no choice", "deep", "floods"],
)
def test_a_failure_is_told_and_not_retried(node, upstream, added, answer, code, told):
    upstream.answer = lambda _: answer
    error = call(node, "llm_chat", HELLO)["error"]
    assert (error["code"], len(upstream.seen)) == (code, 1)
    assert told in error["message"]
    assert TOKEN[:9] not in error["message"]
    assert "127.0.0.1" not in error["message"]


def test_a_model_that_hangs(node, upstream, added):
    node.bnw("provider", "policy", "llm", "--timeout", 0.2)
    upstream.hold()
    assert call(node, "llm_chat", HELLO)["error"]["code"] == "effects_unknown"


def test_the_queue_shows_the_request_without_the_key(node, upstream, added):
    node.bnw("provider", "policy", "llm", "--mode", "ask")
    call(node, "llm_chat", HELLO)
    [request] = node.bnw("provider", "queue")["invocations"]
    assert request["request"]["headers"]["Authorization"] == "Bearer <BOX_KEY>"
    node.bnw("provider", "run", request["id"])
    assert json.loads(request["request"]["body"]) == upstream.seen[0].json


def test_auto_is_refused_without_the_key_and_nothing_is_kept(node, upstream):
    flags = ("--url", upstream.url, "--model", "tiny", "--secret-env", "UNSET_KEY")
    assert node.refused(*ADD, *flags, "--mode", "auto")["code"] == "not_ready"
    assert node.bnw("provider", "list")["capabilities"] == []
    assert "secret set UNSET_KEY" in node.bnw(*ADD, *flags)["needs"][0]


@pytest.mark.parametrize(
    ("flags", "told"), [([], "--model"), (["--model", "tiny", "--max-tokens", "0"], "max-tokens must be")]
)
def test_a_mistake_is_named(node, upstream, flags, told):
    assert told in node.refused(*ADD, "--url", upstream.url, *flags)["message"]
