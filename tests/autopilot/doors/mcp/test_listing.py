import time
from datetime import timedelta

from django.utils import timezone

from autopilot.models import Grant
from autopilot.store import write
from autopilot.terms_version import terms_changed
from tests.autopilot.doors.mcp.client import META_TOOLS, McpAgent, message, reading, share
from tests.autopilot.search.wordings import wordings
from tests.corpus import GITHUB, corpus_file
from tests.support.shop import share_shop, unique


def choices(count):
    return ("kind", {"enum": [f"choice-{number:08}" for number in range(count)]})


def test_native_tools_carry_their_verdict(door, upstream):
    shop = share_shop(door, upstream)

    listed = McpAgent(door, granted=[shop.name]).listed()

    assert {name: tool["annotations"] for name, tool in listed.items() if name != "get_result"} == {
        shop.read: {"readOnlyHint": True},
        shop.rename: {"readOnlyHint": False, "destructiveHint": False},
        shop.pay: {"readOnlyHint": False, "destructiveHint": True},
    }
    assert listed[shop.read]["_meta"] == {
        "io.github.hamr0.rwxmap/class": "r",
        "io.github.hamr0.rwxmap/destructive": False,
        "io.github.hamr0.rwxmap/evidence": "floor",
        "io.github.hamr0.rwxmap/review": "settled",
    }
    assert listed[shop.pay]["description"] == "Send a payment"
    assert "get_result" in listed


def test_the_list_and_search_follow_grants_at_once(door, upstream):
    shop, agent = share_shop(door, upstream), McpAgent(door)
    assert list(agent.listed()) == ["get_result"]

    door.bnw("provider", "grant", shop.name, agent.name)
    assert agent.found("send a payment") == [shop.pay]
    door.bnw("provider", "revoke", shop.pay, agent.name)

    assert list(agent.listed()) == [shop.read, shop.rename, "get_result"]
    assert agent.found("send a payment") == []


def test_a_grant_that_runs_out_leaves_the_list(door, upstream):
    shop = share_shop(door, upstream)
    agent = McpAgent(door, granted=[shop.read])
    agent.listed()
    end = timezone.now() + timedelta(seconds=1)
    with write():
        Grant.objects.filter(holder=agent.id).update(expires_at=end)
        terms_changed()

    assert shop.read in agent.listed()
    time.sleep(max(0, (end - timezone.now()).total_seconds()))
    assert shop.read not in agent.listed()


def test_past_64_tools_the_list_turns_to_search_unless_the_owner_says_otherwise(door, upstream):
    api = share(door, upstream, {f"/t{number}": reading(f"get{number}") for number in range(65)})
    agent = McpAgent(door, granted=[api])
    assert list(agent.listed()) == META_TOOLS
    assert agent.use(f"{api}_get7")["state"] == "completed"

    door.bnw("agent", "set", agent.name, "--tool-list", "native")
    assert len(agent.listed()) == 65 + 1
    door.bnw("agent", "set", agent.name, "--tool-list", "auto")
    door.bnw("provider", "revoke", f"{api}_get0", agent.name)
    assert len(agent.listed()) == 64 + 1
    door.bnw("agent", "set", agent.name, "--tool-list", "search")
    assert list(agent.listed()) == META_TOOLS


def test_a_few_large_tools_also_spend_the_budget(door, upstream):
    api = share(door, upstream, {f"/t{number}": reading(f"get{number}", choices(800)) for number in range(5)})

    assert list(McpAgent(door, granted=[api]).listed()) == META_TOOLS


def test_a_schema_too_large_to_be_native_is_reached_by_search(door, upstream):
    paths = {
        "/small": reading("getSmall"),
        "/huge": reading("getHuge", choices(1000), summary="Weigh a whale"),
    }
    api = share(door, upstream, paths)
    agent, huge = McpAgent(door, granted=[api]), f"{api}_getHuge"

    assert list(agent.listed()) == [f"{api}_getSmall", *META_TOOLS]
    found = agent.use("search_tools", query="whales", limit=5)["tools"]
    assert found == [{"name": huge, "summary": "Weigh a whale", "letter": "r"}]
    assert len(agent.use("describe_tool", name=huge)["input_schema"]["properties"]["kind"]["enum"]) == 1000
    assert agent.use("call_tool", name=huge, arguments={"kind": "choice-00000999"})["state"] == "completed"


def test_a_tool_named_like_one_of_the_doors_does_not_replace_it(door, upstream):
    share(door, upstream, {"/result": reading("result")}, name="get")
    agent = McpAgent(door, granted=["get"])

    assert [tool["name"] for tool in agent.ask("tools/list")["tools"]] == META_TOOLS
    assert agent.use("call_tool", name="get_result")["output"]["body"]["path"] == "/result"


def test_all_of_github_is_a_short_list_and_everyday_words_find_its_tools(door, upstream):
    document, name = door.bnw("rest", "import", corpus_file(GITHUB))["hash"], unique("github")
    how = ["--name", name, "--server", upstream.url, "--auth", "none", "--allow-side-effects"]
    shared = door.bnw("rest", "share", document, "--all", *how)["capabilities"]
    operations = {each["tool"]: each["operation"] for each in shared}
    agent = McpAgent(door, granted=[name])
    asked = [each for each in wordings("tuning") if each.api == "github"][::4]

    hits = [any(operations[tool] in each.right for tool in agent.found(each.text, limit=5)) for each in asked]

    assert len(shared) > 840
    assert len(agent.send(message("tools/list")).content) <= 8000
    assert sum(hits) >= 0.85 * len(asked) > 0
