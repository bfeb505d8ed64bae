import base64
import json
import tomllib

import pytest

from autopilot.doors.mcp.files import without_media
from tests.autopilot.doors.mcp.client import McpAgent, message, reading, share

ROWS = [{"id": number, "note": "é" * 60} for number in range(11_000)]
LOG = "".join(f'line "{number}" ✓\n' for number in range(1500))
PDF = b"%PDF\x00\xff" * 50
ANSWERS = {
    "/rows": (200, {"items": ROWS[:150], "cursor": "abc"}, {"Link": '</rows?page=2>; rel="next"'}),
    "/big": (200, ROWS),
    "/log": (200, LOG.encode(), {"Content-Type": "text/plain"}),
    "/gone": (404, {"message": "No such thing"}),
    "/pdf": (200, PDF, {"Content-Type": "application/pdf"}),
    "/sound": (200, b"RIFF\x00\xff", {"Content-Type": "audio/wav"}),
}


@pytest.fixture
def api(door, upstream):
    upstream.answer = lambda seen: ANSWERS[seen.path]
    return share(door, upstream, {path: reading(path[1:]) for path in ANSWERS})


def size_of(answer):
    return len(json.dumps(answer, separators=(",", ":"), ensure_ascii=False).encode())


def test_a_large_answer_is_read_whole_in_parts_that_fit(door, api):
    agent = McpAgent(door, "--client", "codex", granted=[api])

    def rest_of(answer):
        assert size_of(answer) <= 10_000
        for more in answer.get("more", []):
            answer = agent.use("get_result", id=answer["id"], select=more["select"], offset=more["offset"])
            yield answer["output"]
            yield from rest_of(answer)

    rows, log, big = (agent.use(f"{api}_{name}") for name in ("rows", "log", "big"))
    assert (rows["output"]["status"], rows["output"]["body"]["cursor"]) == (200, "abc")
    assert "page=2" in rows["output"]["headers"]["link"]
    assert rows["output"]["body"]["items"] + [row for part in rest_of(rows) for row in part] == ROWS[:150]
    assert log["output"]["body"].endswith("\n")
    assert log["output"]["body"] + "".join(rest_of(log)) == LOG
    assert (big["output"]["body"][0], big["more"][0]["total"]) == (ROWS[0], 11_000)
    assert agent.use("get_result", id=big["id"], select="body[:2].id")["output"] == [0, 1]
    assert McpAgent(door, granted=[api]).use(f"{api}_log")["output"]["body"] == LOG


def test_a_select_hides_no_error_and_the_owner_can_set_one(door, api):
    agent = McpAgent(door, granted=[api])
    assert door.run("provider", "policy", api, "--select", "body[").code
    door.bnw("provider", "policy", api, "--select", "body.cursor")

    chosen = agent.use(f"{api}_rows")
    missed = agent.use("get_result", id=chosen["id"], select="body.rows")
    failed = agent.use("call_tool", name=f"{api}_gone", select="body.id")

    assert chosen["output"] == "abc"
    assert "items" in missed["outline"]["body"]
    assert (failed["failed"], failed["status"], failed["outline"]["body"]) == (True, 404, ANSWERS["/gone"][1])
    assert agent.use(f"{api}_gone")["output"]["status"] == 404


def test_sound_is_a_block_and_another_file_a_link_for_its_agent_alone(door, api):
    agent = McpAgent(door, "--client", "other", granted=[api])
    request = message("tools/call", name=f"{api}_pdf", arguments={})

    link = agent.send(request, {"MCP-Protocol-Version": "2025-06-18"}).json()["result"]["content"][1]

    for query, wanted in [("", PDF), ("?offset=2&length=5", PDF[2:7])]:
        assert (
            base64.b64decode(agent.ask("resources/read", uri=link["uri"] + query)["contents"][0]["blob"])
            == wanted
        )
    assert "error" in McpAgent(door).send(message("resources/read", uri=link["uri"])).json()
    assert agent.ask("tools/call", name=f"{api}_sound", arguments={})["content"][1]["type"] == "audio"


def test_a_servers_picture_leaves_the_text():
    picture = {"type": "image", "mimeType": "image/png", "data": "AAAA"}

    bare, blocks = without_media({"content": [{"type": "text", "text": "A"}, picture], "isError": False})

    assert blocks == [picture]
    assert "AAAA" not in json.dumps(bare)


def test_names_schemas_and_unknown_tools_suit_the_client(door, upstream):
    fields = [(f"field{number}", {"type": "string", "description": "words " * 50}) for number in range(20)]
    api = share(door, upstream, {"/a": reading("a" * 40, *fields)})
    agent = McpAgent(door, "--client", "cursor", "--max-answer", 4000, "--max-name", 30, granted=[api])

    name, *own = agent.listed()
    outlined = agent.use("describe_tool", name=name)
    path = outlined["input_schema"]["properties"]["field7"]["path"]

    assert (len(name), own) == (30, ["get_result", "cancel_call"])
    assert agent.use(name)["state"] == "completed"
    assert size_of(outlined) <= 4000
    assert agent.use("describe_tool", name=name, path=path)["input_schema"]["type"] == "string"
    assert agent.send(message("tools/call", name="nothing", arguments={})).json()["error"]["code"] == -32602


def test_the_printed_configuration_outlasts_the_agents_wait(node):
    added = node.bnw("agent", "add", "coder", "--client", "codex", "--wait", 100)

    server = tomllib.loads(added["client_config"]["text"])["mcp_servers"]["bnw"]
    assert server["http_headers"] == {"Authorization": f"Bearer {added['token']}"}
    assert server["tool_timeout_sec"] > 100
    assert node.bnw("agent", "set", "coder", "--unset", "wait")["agents"][0]["wait"] == 45
