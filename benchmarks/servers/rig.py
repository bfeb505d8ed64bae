"""One real server, a node that shares it, and an agent with the official MCP client."""

import hashlib
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support import eventually, free_port
from tests.support.node import Node
from tests.support.services import listens
from tests.support.shop import AUTO, Agent

SECRET = ("--secret-env", "KEY")


class Rig(ExitStack):
    def __init__(self, name, programs):
        super().__init__()
        self.name, self.programs, self.port = name, programs, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self.folder, beside = (Path(self.enter_context(tempfile.TemporaryDirectory())) for _ in range(2))
            self.node = Node(beside / "home")
            self.callback(self.node.close)
            self.agent = Agent(self.node.start())
            portal = self.enter_context(start_blocking_portal())
            headers = {"Authorization": f"Bearer {self.agent.token}"}
            http = httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60)
            self.enter_context(portal.wrap_async_context_manager(http))
            client = Client(streamable_http_client(f"{self.node.url}/mcp", http_client=http))
            self.enter_context(portal.wrap_async_context_manager(client))
            self.use = lambda tool, /, **given: portal.call(client.call_tool, tool, given).structured_content
            undo.pop_all()
        return self

    def run(self, *command, user=None):
        return subprocess.run(
            command, **self._apart(user), check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def serve(self, *command, user=None):
        log = self.enter_context((self.folder / ".log").open("w"))
        process = subprocess.Popen(
            command, **self._apart(user), stdout=log, stderr=log, start_new_session=True
        )
        self.callback(_stop, process)
        eventually(lambda: listens(self.port) or process.poll() is not None, 60)
        assert process.poll() is None, Path(log.name).read_text()

    def _apart(self, user):
        return {"cwd": self.folder, "user": user, "env": {"HOME": str(self.folder), "PATH": os.defpath}}

    def sign_in(self, base, secret, **how):
        """Gives the node the secret, and the checks a client of their own."""
        self.node.bnw("provider", "secret", "set", SECRET[1], stdin=secret)
        self.direct = self.enter_context(
            httpx.Client(base_url=self.url + base, trust_env=False, timeout=60, **how)
        )

    def actual(self, path):
        return self.direct.get(path).raise_for_status().json()

    def is_gone(self, path):
        return self.direct.get(path).status_code == 404

    def connect(self, *importing, sharing):
        document = self.node.bnw("rest", "import", *importing)["hash"]
        self.node.bnw(
            "rest", "share", document, "--all", "--name", self.name, "--allow-side-effects", *AUTO, *sharing
        )

    def share_again(self, operation, *options):
        self.node.bnw("rest", "share", self.name, operation, "--allow-side-effects", *options)

    def answer(self, operation, /, **given):
        return self.use(f"{self.name}_{operation}", **given)

    def output(self, operation, /, **given):
        answer = self.answer(operation, **given)
        assert answer.get("state") == "completed", str(answer)[:1000]
        return answer["output"]

    def body(self, operation, /, **given):
        output = self.output(operation, **given)
        assert output["status"] < 300, str(output)[:1000]
        return output["body"]

    def selected(self, operation, select, /, **given):
        return self.use("call_tool", name=f"{self.name}_{operation}", arguments=given, select=select)[
            "output"
        ]

    def download(self, operation, /, **given):
        answer = self.answer(operation, **given)
        assert "file" in answer.get("output", {}), str(answer)[:1000]
        data = self.agent.api.get(f"/invocations/{answer['id']}/file").raise_for_status().content
        assert hashlib.sha256(data).hexdigest() == answer["output"]["file"]["sha256"]
        return data

    def refusal(self, operation, /, **given):
        answer = self.answer(operation, **given)
        assert answer.get("state") == "rejected", str(answer)[:1000]
        return answer["error"]["message"]


def _stop(process):
    process.terminate()  # First, so that Jupyter ends its kernels.
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
