"""Real MCP clients, set up with what `bnw agent add --client` prints. `scripts/try-clients` runs this."""

import base64
import json
import re
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from benchmarks.clients.launching import NAMES, launch
from benchmarks.clients.model import Model
from tests.autopilot.doors.mcp.client import reading, share
from tests.support.node import Node
from tests.support.upstream import Upstream

ROWS = [{"id": number, "note": "x" * 100} for number in range(2200)]  # About 260 kB.
PICTURE = base64.b64decode(  # One pixel.
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
FILE = b"%PDF-1.4\n" + bytes(range(256))
# The tool by which a model reads a resource link. Gemini CLI's reads only listed resources.
LINK_READERS = {"claude-code": "ReadMcpResourceTool", "codex": "read_mcp_resource"}
WITHOUT_PICTURES = ("openai-agents",)  # It passes none on to the stub model.
_commands = threading.Lock()


def parsed(text):
    """Fails if the client cut the answer. Some put words of their own around it."""
    answer = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    return parsed(answer["text"]) if answer.get("type") == "text" else answer


def job(node, client):
    assert parsed((yield "api_one", {}))["output"]["body"] == ROWS[0]

    first = parsed((yield "api_all", {}))
    [more] = first["more"]
    second = parsed(
        (yield "get_result", {"id": first["id"], "select": more["select"], "offset": more["offset"]})
    )
    rows = first["output"]["body"] + second["output"]
    assert rows == ROWS[: len(rows)]
    assert len(rows) > more["offset"] > 0

    waiting = parsed((yield "api_pay", {}))  # Nobody approves, so the client sits through the whole wait.
    assert waiting["waiting_for"] == "provider"
    with _commands:
        node.bnw("provider", "run", waiting["id"])
    assert parsed((yield "get_result", {"id": waiting["id"]}))["output"]["status"] == 200

    assert parsed((yield "api_picture", {}))["output"]["status"] == 200

    told = yield "api_file", {}
    assert parsed(told)["output"]["file"]["size"] == len(FILE)
    if client in LINK_READERS:
        uri = re.search(r"bnw://calls/\w+/file", told)[0]
        read = yield LINK_READERS[client], {"server": "bnw", "uri": uri}
        saved = re.search(r"saved to (/[^\s\"]+)", read)
        assert Path(saved[1]).read_bytes() == FILE if saved else base64.b64encode(FILE).decode() in read


def works(client, node, programs, folder):
    with _commands:
        printed = (
            node.run("agent", "add", client, "--client", client).out.split(":\n")[1].removesuffix("Changes")
        )
    home, model = folder / client, Model(job(node, client))
    home.mkdir()
    served = Upstream(model)
    command, env = launch(client, printed, programs, home, served.url)
    ran = subprocess.run(
        ["timeout", "300", *command],
        cwd=home,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    if client not in WITHOUT_PICTURES and not any(
        base64.b64encode(PICTURE) in each.body for each in served.seen
    ):
        model.outcome = model.outcome or "its model was not shown the picture"
    with _commands:  # A command takes over standard output while it runs.
        if model.outcome or ran.returncode:
            print(f"FAILED {client}: {model.outcome}\n{(ran.stdout + ran.stderr)[-1200:]}", flush=True)
            return False
        print(f"ok     {client}: a read, a large answer, an approval, a picture and a file", flush=True)
    return True


def main(programs, *chosen):
    answers = {"/all": (200, ROWS), "/file": (200, FILE, {"Content-Type": "application/pdf"})}
    answers["/picture"] = (200, PICTURE, {"Content-Type": "image/png"})
    api = Upstream(lambda seen: answers.get(seen.path, (200, ROWS[0])))
    paths = {f"/{name}": reading(name) for name in ("one", "all", "picture", "file")}
    paths["/pay"] = {"post": reading("pay")["get"]}
    with tempfile.TemporaryDirectory() as folder, closing(Node(Path(folder) / "node")) as node:
        share(node.start(), api, paths, "--access", "account", name="api")
        node.bnw("provider", "policy", "api_pay", "--mode", "ask")
        with ThreadPoolExecutor(len(NAMES)) as pool:
            results = list(
                pool.map(lambda each: works(each, node, Path(programs), Path(folder)), chosen or NAMES)
            )
    return 0 if all(results) else 1


sys.exit(main(*sys.argv[1:]))
