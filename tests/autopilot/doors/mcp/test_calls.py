import pytest

from autopilot.crypto import envelopes
from autopilot.people.node import node_keys
from tests.autopilot.doors.mcp.client import McpAgent, reading, share
from tests.support.shop import AUTO, KEY, payment, share_shop


def test_a_call_is_an_ordinary_invocation_with_a_signed_result(served, upstream):
    upstream.answer = lambda _: (201, {"id": 2**63 + 1, "memo": None, "to": "Zoë"})
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)

    result = agent.ask("tools/call", name=shop.pay, arguments=payment())

    answer = result["structuredContent"]
    assert (answer["state"], result["isError"]) == ("completed", False)
    assert answer["output"]["body"] == {"id": 2**63 + 1, "memo": None, "to": "Zoë"}
    assert [(seen.json, seen.headers["authorization"]) for seen in upstream.seen] == [
        (payment()["body"], f"Bearer {KEY}")
    ]
    signed = envelopes.verify(result["_meta"]["bnw/result"], "result", node_keys().public)
    assert (signed["invocation"], signed["sub"]) == (answer["id"], agent.id)
    assert agent.get(answer)["output"] == answer["output"]


def test_a_doubtful_read_is_no_read_until_the_owner_confirms_it(door, upstream):
    lookup = {"post": reading("lookupPostcode", summary="Look up a postcode")["get"]}
    api = share(door, upstream, {"/postcodes/lookup": lookup})
    agent, tool = McpAgent(door, granted=[api]), f"{api}_lookupPostcode"

    doubted = agent.listed()[tool]
    assert [doubted["_meta"][f"io.github.hamr0.rwxmap/{key}"] for key in ("class", "review")] == [
        "r",
        "loose",
    ]
    assert doubted["annotations"]["readOnlyHint"] is False
    assert agent.use("call_read_only_tool", name=tool)["error"]["code"] == "not_read_only"
    door.bnw("rest", "label", tool, "--confirm")
    assert agent.use("call_read_only_tool", name=tool)["state"] == "completed"


def test_a_refusal_is_a_tool_error_that_names_the_field(served, upstream):
    shop = share_shop(served, upstream, *AUTO)

    answer = McpAgent(served).use(shop.pay, **payment(amount=0))

    assert (answer["failed"], answer["state"]) == (True, "rejected")
    assert "body.amount must be at least 1" in answer["error"]["message"]
    assert not upstream.seen


def test_an_apis_own_refusal_is_a_tool_error_with_its_answer(served, upstream):
    upstream.answer = lambda _: (404, {"message": "no such item"})
    shop = share_shop(served, upstream, *AUTO)

    answer = McpAgent(served).use(shop.read, id="7")

    assert (answer["failed"], answer["state"]) == (True, "completed")
    assert answer["output"]["body"] == {"message": "no such item"}


def test_anothers_tool_or_invocation_looks_like_none(door, upstream):
    shop = share_shop(door, upstream, "--mode", "auto")
    holder, outsider = McpAgent(door, granted=[shop.name]), McpAgent(door)
    done = holder.use(shop.read, id="1")["id"]

    def probe():
        return [
            outsider.use(shop.read, id="1"),
            outsider.use(shop.read[:-1], id="1"),
            outsider.use(shop.ids[shop.read], id="1"),
            *(
                outsider.use(way, name=shop.pay)
                for way in ("describe_tool", "call_tool", "call_read_only_tool")
            ),
        ]

    while_shared = probe()
    assert outsider.found("get an item") == []
    assert outsider.use("get_result", id=done)["error"]["code"] == "unknown_invocation"
    door.bnw("provider", "remove", shop.name)
    assert while_shared == probe()
    assert {answer["error"]["code"] for answer in while_shared} == {"unknown_tool"}
    assert len(upstream.seen) == 1


def test_a_mistyped_name_gets_a_suggestion(served, upstream):
    shop = share_shop(served, upstream, *AUTO)

    assert f"Did you mean {shop.read}" in McpAgent(served).use(f"{shop.read}s")["error"]["message"]


def test_the_read_only_twin_follows_the_letter_as_it_is_now(served, upstream):
    # A correction holds for its operation on the whole node, so this one must be no other test's.
    api = share(served, upstream, {"/beacon": reading("getBeacon")}, "--access", "account")
    shop, agent, beacon = share_shop(served, upstream, *AUTO), McpAgent(served), f"{api}_getBeacon"

    def read(tool, arguments):
        return agent.use("call_read_only_tool", name=tool, arguments=arguments)

    assert read(beacon, {})["state"] == "completed"
    assert read(shop.pay, payment())["error"]["code"] == "not_read_only"
    assert read(shop.rename, {"id": "1", "body": {"name": "a"}})["error"]["code"] == "not_read_only"
    served.bnw("rest", "label", beacon, "--set", "w")
    assert read(beacon, {})["error"]["code"] == "not_read_only"
    assert len(upstream.seen) == 1


def test_an_alias_goes_on_the_wire_under_its_true_name(door, upstream):
    fields = [("page[size]", {"type": "integer"}), ("$filter", {"type": "string"})]
    api = share(door, upstream, {"/rows": reading("listRows", *fields)})
    agent, tool = McpAgent(door, granted=[api]), f"{api}_listRows"

    assert list(agent.listed()[tool]["inputSchema"]["properties"]) == ["page_size", "filter"]
    agent.use(tool, page_size=5, filter="a")
    agent.use("call_tool", name=tool, arguments={"page[size]": 5, "$filter": "a"})

    assert [seen.query for seen in upstream.seen] == [[("page[size]", "5"), ("$filter", "a")]] * 2
    assert "page[size] is also called page_size" in agent.use(tool, page_size="x")["error"]["message"]


def test_select_gives_a_part_and_the_result_stays_whole(served, upstream):
    rows = [{"id": number, "text": "x" * 50} for number in range(1000)]
    upstream.answer = lambda _: (200, rows)
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)

    part = agent.use("call_tool", name=shop.read, arguments={"id": "1"}, select="body[:2].id", wait=None)

    assert part["output"] == [0, 1]
    assert agent.use("get_result", id=part["id"], select="length(body)")["output"] == 1000
    assert agent.use("get_result", id=part["id"])["output"]["body"] == rows
    assert len(upstream.seen) == 1


def test_a_bad_select_never_hides_that_the_call_ran(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)

    def pay(select):
        return agent.use("call_tool", name=shop.pay, arguments=payment(), select=select)

    assert pay("body[")["error"]["code"] == "bad_select"
    assert not upstream.seen
    unfit = pay("length(status)")
    assert (unfit["state"], unfit["failed"], unfit["outline"]["status"]) == ("completed", False, 200)
    assert "The call ran" in unfit["note"]
    assert pay("status")["output"] == 200
    assert len(upstream.seen) == 1


def test_an_output_too_large_for_one_answer_comes_as_an_outline(served, upstream):
    shop, agent = share_shop(served, upstream, "--mode", "manual", "--access", "account"), McpAgent(served)
    pending = agent.start(shop.read, {"id": "1"})
    by_hand = {"output": {"rows": ["x" * 1000] * 3000}}
    served.api().post(f"/invocations/{pending['id']}/provider-respond", json=by_hand).raise_for_status()

    whole = agent.use("get_result", id=pending["id"])

    assert "output" not in whole
    assert whole["outline"]["rows"][-1] == "… 3,000 in all"
    assert agent.use("get_result", id=pending["id"], select="rows[0]")["output"] == "x" * 1000


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("search_tools", {}, "query is required"),
        ("search_tools", {"query": "a", "limit": 0}, "limit must be at least 1"),
        ("call_tool", {"name": "a", "argument": {}}, "Did you mean arguments"),
        ("call_tool", {"name": "a", "arguments": "[]"}, "arguments must be of type object"),
        ("call_tool", {"name": "call_tool"}, "You have no tool call_tool"),
        ("describe_tool", {"name": "a\0b"}, "You have no tool"),
        ("get_result", {"id": "nothing"}, "There is no invocation"),
    ],
)
def test_the_doors_own_tools_say_what_is_wrong(served, tool, arguments, cause):
    answer = McpAgent(served).use(tool, **arguments)

    assert answer["failed"]
    assert cause in answer["error"]["message"]
