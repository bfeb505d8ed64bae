"""Both backends behind a running node, and the owner's routes."""

import os
import signal

import pytest

from tests.autopilot.backends.servers import tool
from tests.autopilot.backends.test_inference import HELLO, model_server
from tests.autopilot.backends.test_mcp_http import Scripted
from tests.support import eventually
from tests.support.shop import AUTO, Agent, unique

HANG_WITH_A_DETACHED_CHILD = """
import subprocess
child = subprocess.Popen(["sleep", "60"], start_new_session=True)
with (FOLDER / "processes").open("a") as file:
    print(child.pid, file=file)
child.wait()
"""


@pytest.mark.parametrize("way", ["embedded", "workers"])
def test_an_agent_calls_both(live, box, upstream):
    upstream.answer = model_server
    server, model, agent = unique("box"), unique("llm"), Agent(live)
    live.bnw("provider", "add-mcp", server, "--command", box.command, "--all", "--keep-alive", 5, *AUTO)
    live.bnw("provider", "add-model", model, "--url", upstream.url, "--model", "/models/tiny.gguf", *AUTO)
    assert agent.call(f"{model}_chat", HELLO)["output"]["finish_reason"] == "length"
    assert "/models/" not in agent.api.get(f"/tools/{model}_chat").raise_for_status().text

    box.script(before={"tools/call": "if params['name'] == 'two': os._exit(1)"})
    names = ["one", "two", "one", "two", "one"]
    submitted = [agent.submit(f"{server}_{name}", {"text": str(n)}) for n, name in enumerate(names)]
    results = [agent.result(each) for each in submitted]
    assert [each["output"]["structuredContent"]["arguments"]["text"] for each in results[::2]] == list("024")
    assert [each["error"]["code"] for each in results[1::2]] == ["effects_unknown"] * 2
    assert sorted(box.calls) == sorted(names)

    box.script(tools=[tool("one", "Something else.")])
    assert agent.call(f"{server}_one", {})["error"]["code"] == "not_sent"
    assert agent.submit(f"{server}_one", {})["waiting_for"] == "review"


def test_a_server_and_its_children_go_when_the_node_is_killed(node, box):
    box.add(node, "--all", *AUTO)
    box.script(before={"tools/call": HANG_WITH_A_DETACHED_CHILD})
    Agent(node.start()).submit("box_one", {})
    eventually(lambda: len(box.alive) == 2)
    os.kill(node.process.pid, signal.SIGKILL)
    eventually(lambda: not box.alive, seconds=10)


def test_the_owner_lists_then_shares_over_the_api(served, upstream):
    upstream.answer = Scripted()
    api, server = served.api(), {"name": unique("shop"), "url": upstream.url}
    [listed] = api.post("/mcp/listings", json=server).raise_for_status().json()["tools"]
    choice = {**server, "letters": {"one": "r"}, "mode": "auto", "access": "account"}
    stale = api.post("/mcp/servers", json={**choice, "fingerprints": {"one": "v1:0"}})
    assert (stale.status_code, stale.json()["error"]["code"]) == (409, "tool_changed")
    added = api.post("/mcp/servers", json={**choice, "fingerprints": {"one": listed["fingerprint"]}})
    [shared] = added.raise_for_status().json()["capabilities"]
    assert shared["letter"] == "r"
    assert Agent(served).call(shared["tool"], {})["state"] == "completed"


def test_the_owner_adds_a_model_over_the_api(served, upstream):
    upstream.answer = model_server
    model = {"name": unique("llm"), "url": upstream.url, "model": "llama3", "max_tokens": 7}
    added = served.api().post("/models", json={**model, "mode": "auto", "access": "account"})
    Agent(served).call(added.raise_for_status().json()["capabilities"][0]["tool"], HELLO)
    assert upstream.seen[-1].json["max_tokens"] == 7


def test_the_routes_are_the_owners_and_start_no_program(served, box, upstream):
    name, owner, agent = unique("box"), served.api(), Agent(served)
    served.bnw("provider", "add-mcp", name, "--command", box.command, "--tool", "one")
    for route in ("/mcp/listings", "/mcp/servers", "/models"):
        assert agent.api.post(route, json={"name": "x", "url": upstream.url}).status_code == 403
    assert owner.post("/mcp/listings", json={"name": "x", "command": box.command}).status_code == 400
    assert owner.post("/mcp/listings", json={"name": name}).status_code == 403
    assert owner.post("/mcp/servers", json={"name": name, "all": True}).status_code == 403
    assert (len(box.noted("processes")), upstream.seen) == (1, [])
