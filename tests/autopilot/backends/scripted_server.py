"""A stdio server that starts at once and breaks rules that the SDK would keep: `scripted_server.py FOLDER`.

FOLDER/script.json is read for each request. Its `tools` are listed two to a page, `answers` replaces the
response to a method, and `before` holds Python to run ahead of one.
"""

import json
import os
import sys
from pathlib import Path

FOLDER = Path(sys.argv[1])


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def result_of(method, params, tools):
    if method == "initialize":
        about = {"name": "scripted", "version": "1"}
        return {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        start = int(params.get("cursor", 0))
        return {"tools": tools[start : start + 2]} | (
            {"nextCursor": str(start + 2)} if tools[start + 2 :] else {}
        )
    facts = {"pid": os.getpid(), "cwd": str(Path.cwd()), "variables": sorted(os.environ), **params}
    return {"content": [], "structuredContent": facts}


with (FOLDER / "processes").open("a") as file:
    print(os.getpid(), file=file)
print("Listening on stdio {really}", flush=True)
for line in sys.stdin:
    request, script = json.loads(line), json.loads((FOLDER / "script.json").read_text())
    method, params = request["method"], request.get("params", {})
    if method == "tools/call":
        with (FOLDER / "calls").open("a") as file:
            print(params["name"], file=file)
    exec(script["before"].get(method, ""))
    if "id" in request:
        usual = {"result": result_of(method, params, script["tools"])}
        send(id=request["id"], **script["answers"].get(method, usual))
