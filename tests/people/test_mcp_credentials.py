from autopilot.backends.mcp.pool import pool
from autopilot.invocations.running import run

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "s", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "get", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": []},
}


def answer(seen):
    asked = seen.json if seen.body else {}
    if "id" not in asked:
        return 202, b""
    outcome = {"error": {"code": -32601, "message": "unknown"}}
    if asked["method"] in RESULTS:
        outcome = {"result": RESULTS[asked["method"]]}
    if asked["method"] == "tools/list" and seen.headers["authorization"] == "Bearer key-of-bob":
        outcome = {"result": {"tools": []}}
    return 200, {"jsonrpc": "2.0", "id": asked["id"], **outcome}


def test_a_server_that_hides_a_tool_from_one_person_stops_nobody_else(team, upstream):
    upstream.answer = answer
    how = ["--url", upstream.url, "--auth", "bearer", "--secret-env", team.shop.secret, "--per-person"]
    team.node.bnw(
        "provider",
        "add-mcp",
        "box",
        "--all",
        *how,
        "--mode",
        "auto",
        "--access",
        "members",
    )
    upstream.seen.clear()
    states = []
    for who in ("bob", "ann"):
        team.api(who, "put", "credentials/box", secret=f"key-of-{who}")
        call = team.ask(f"{who}-bot", "box_get")
        run(call["id"])
        states.append(team.state(call))
    pool.close()

    assert states == ["failed", "completed"]
    assert {each.headers["authorization"] for each in upstream.seen} == {
        "Bearer key-of-bob",
        "Bearer key-of-ann",
    }
