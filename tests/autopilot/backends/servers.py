"""The servers of these tests, and what they have seen."""

import json
import os
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support import eventually, free_port

TOKEN = "mcp-key-7d3e91ab"
HERE = Path(__file__).parent


def tool(name, description="Does a thing.", **more):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    return {"name": name, "description": description, "inputSchema": schema, **more}


def call(node, name, tool_input=None):
    """The invocation, however it ended."""
    ran = node.run("invoke", "call", name, "-", "--json", stdin={} if tool_input is None else tool_input)
    return json.loads(ran.out)


def is_alive(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


class Server:
    def __init__(self, folder, *program):
        self.folder = folder
        self.arguments = [sys.executable, *map(str, program), str(folder)]
        self.command = shlex.join(self.arguments)

    def noted(self, name):
        path = self.folder / name
        return path.read_text().split() if path.exists() else []

    @property
    def calls(self):
        return self.noted("calls")

    @property
    def alive(self):
        return [each for each in map(int, self.noted("processes")) if is_alive(each)]


class SdkServer(Server):
    def __init__(self, folder):
        super().__init__(folder, HERE / "sdk_server.py")

    @contextmanager
    def on_http(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        with subprocess.Popen([*self.arguments, str(port)], stderr=subprocess.DEVNULL) as process:
            try:
                eventually(lambda: _accepts(port))
                yield self
            finally:
                process.kill()


class ScriptedServer(Server):
    def __init__(self, folder):
        super().__init__(folder, "-I", "-S", HERE / "scripted_server.py")
        self._script = {}
        self.script(tools=[tool("one"), tool("two"), tool("three")], before={}, answers={})

    def script(self, **changes):
        self._script |= changes
        (self.folder / "script.json").write_text(json.dumps(self._script))

    def add(self, node, *flags):
        return node.bnw("provider", "add-mcp", "box", "--command", self.command, *flags)


def _accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
