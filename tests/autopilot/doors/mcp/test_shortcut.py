import pytest

from tests.autopilot.doors.mcp.client import McpAgent, message
from tests.support.shop import AUTO, share_shop

BY_THE_SDK = {"Content-Type": "application/json; charset=utf-8"}


def test_a_name_that_is_not_text_is_a_tool_error(served):
    assert McpAgent(served).use("\ud800")["error"]["code"] == "invalid"


@pytest.mark.parametrize("revision", ["2025-03-26", "2025-06-18", "2025-11-25"])
def test_a_plain_call_is_answered_as_the_sdk_answers_it(served, upstream, revision):
    shop = share_shop(served, upstream, *AUTO)
    agent = McpAgent(served)
    done, rejected = agent.use(shop.read, id="é"), agent.use(shop.read, id=1)
    version = {"MCP-Protocol-Version": revision}

    for asked in [
        message("tools/call", name="get_result", arguments={"id": done["id"]}),
        message("tools/call", name="get_result", arguments={"id": rejected["id"]}) | {"id": "text"},
        message("tools/call", name="no_such_tool", arguments={}),
    ]:
        plain, by_the_sdk = agent.send(asked, version), agent.send(asked, version | BY_THE_SDK)

        assert plain.json() == by_the_sdk.json()
        assert plain.content != by_the_sdk.content, "the same code has answered both"
