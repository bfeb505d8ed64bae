"""Nodes and an upstream for the benchmarks, made with the tests' own parts."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import httpx

from benchmarks.node.callers import Target
from tests.corpus import CACHE, GITHUB, corpus_file
from tests.support import eventually, free_port
from tests.support.factory import NodeFactory
from tests.support.node import Node
from tests.support.services import Postgres, listens
from tests.support.shop import AUTO, Agent, Shop, share_shop

# Too high to be met, and still checked at each call.
HIGH_LIMITS = ("--max-per-hour", "1000000", "--max-concurrent", "1000")


class Rig(NodeFactory):
    def __init__(self) -> None:
        # Beside the project and not in /tmp, which may be in memory, where a sync costs nothing.
        CACHE.mkdir(exist_ok=True)
        super().__init__(lambda: Path(tempfile.mkdtemp(dir=self.folder)), None, lambda: self.postgres)
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir=CACHE)))
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.serve([sys.executable, str(Path(__file__).with_name("echo.py")), str(port)], port)

    @cached_property
    def postgres(self) -> Postgres:
        return self.enter_context(Postgres())

    def serve(self, command: Sequence[str], port: int, env: Mapping[str, str] | None = None) -> None:
        quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = self.enter_context(subprocess.Popen(command, env=env, **quiet))
        self.callback(process.kill)
        eventually(lambda: listens(port), 60)

    def shop_on(self, node: Node) -> tuple[Shop, Agent]:
        return share_shop(node, self, *AUTO, *HIGH_LIMITS), Agent(node)

    def signed_in(self, node: Node) -> httpx.Client:
        browser = self.enter_context(httpx.Client(base_url=node.url, trust_env=False, timeout=60))
        link = node.bnw("node", "login")["url"]
        [token] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(link).text)
        browser.post(link, data={"csrfmiddlewaretoken": token})
        return browser

    def share_github(self, node: Node, name: str, *selection: str) -> list[dict[str, str]]:
        document = node.bnw("rest", "import", corpus_file(GITHUB))["hash"]
        how = ["--name", name, "--server", self.url, "--auth", "none", "--allow-side-effects"]
        return node.bnw("rest", "share", document, *selection, *how, *AUTO, *HIGH_LIMITS)["capabilities"]


def reads(node: Node, shop: Shop, agent: Agent, *, delay_ms: int = 0) -> Target:
    suffix = f"-{delay_ms}" if delay_ms else ""
    return Target(node.port, shop.read, lambda number: {"id": f"{number}{suffix}"}, agent.token)


def payments(node: Node, shop: Shop, agent: Agent) -> Target:
    return Target(node.port, shop.pay, lambda number: {"body": {"amount": number}}, agent.token)
