"""Inputs as models and their clients really send them."""

import pytest

from tests.autopilot.doors.mcp.client import McpAgent, reading, share
from tests.support.shop import unique
from tests.support.upstream import Upstream

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
NOTE = {"properties": {"title": TEXT, "due": TEXT, "$rank": INTEGER}, "required": ["title"]}


def posting(name, schema):
    return {
        "post": {"operationId": name, "requestBody": {"content": {"application/json": {"schema": schema}}}}
    }


@pytest.fixture(scope="module")
def notes(quiet_node):
    paths = {
        "/notes": reading("list", ("limit", INTEGER), ("q", TEXT), ("page[size]", INTEGER))
        | posting("add", NOTE | {"type": "object"}),
        "/free": posting("free", {}),
        "/loose": posting("loose", NOTE),
    }
    with Upstream() as upstream:
        name = share(quiet_node, upstream, paths)
        yield McpAgent(quiet_node, granted=[name]), name, upstream.seen


def test_parameters_are_mended_before_they_are_signed(door, notes):
    agent, api, seen = notes

    answer = agent.use(f"{api}_list", limit="10", q=None, page_size="5")

    assert seen[-1].target == "/notes?limit=10&page%5Bsize%5D=5"
    assert door.bnw("provider", "queue", answer["id"])["invocations"][0]["input"] == {
        "limit": 10,
        "page[size]": 5,
    }
    assert agent.call(f"{api}_list", {"limit": "10"})["error"]["code"] == "invalid_input"


@pytest.mark.parametrize("tool", ["add", "loose"])
def test_a_body_as_json_text_is_sent_as_an_object(notes, tool):
    agent, api, seen = notes
    agent.use(f"{api}_{tool}", body='{"title": 7, "due": null, "rank": "1"}')
    assert seen[-1].json == {"title": "7", "$rank": 1}
    assert agent.use(f"{api}_{tool}", body="{}")["error"]["message"] == "The input's body.title is required."


def test_an_untyped_body_is_published_with_a_type(notes):
    agent, api, seen = notes
    listed = {name: tool["inputSchema"]["properties"].get("body") for name, tool in agent.listed().items()}
    described = agent.use("describe_tool", name=f"{api}_loose")["input_schema"]["properties"]["body"]
    assert listed[f"{api}_free"]["type"] == ["object", "array"]
    assert listed[f"{api}_loose"]["type"] == described["type"] == "object"

    for body in ('{"a": "1"}', "plain", None):
        agent.use(f"{api}_free", body=body)

    assert [each.json for each in seen[-3:]] == [{"a": "1"}, "plain", None]
    assert "came as text" in agent.use(f"{api}_free", body='{"a": ')["error"]["message"]


def test_the_doors_own_tools_are_mended_too(notes):
    agent, api, seen = notes
    agent.use("call_tool", name=f"{api}_add", arguments='{"body": {"title": 1}}', wait="5", select=None)
    assert seen[-1].json == {"title": "1"}
    assert len(agent.found("", limit="2")) == 2


def test_a_models_input_is_mended_too(door, upstream):
    name = unique("llm")
    upstream.answer = lambda _: (200, {"choices": [{"message": {"content": "Hi"}}]})
    door.bnw("provider", "add-model", name, "--model", "tiny", "--url", upstream.url, "--mode", "auto")
    agent = McpAgent(door, granted=[name])

    agent.use(
        next(iter(agent.listed())), messages='[{"role": "user", "content": 1}]', max_tokens="9", seed=None
    )

    assert (upstream.seen[-1].json["messages"][0]["content"], upstream.seen[-1].json["max_tokens"]) == (
        "1",
        9,
    )
