"""Many calls through one embedded node under retention and archiving, with its memory and disk as they go.

Run `python -m benchmarks.node.soak [CALLS]`, on Linux. Both periods are 0 days. So that each stage is reached
within minutes, the node's own times are cut: a round of retention every 5 s, records archived after 20 s in
place of an hour, and used keys dropped after 40 s in place of 90 days.
"""

import http.client
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from autopilot.models import Invocation, UsedKey
from benchmarks.node.rig import HIGH_LIMITS, Rig
from tests.autopilot.doors.mcp.client import ACCEPT, message
from tests.support.node import Node
from tests.support.shop import AUTO, Shop, payment, share_shop
from tests.support.upstream import Upstream

CALLS, CALLERS, LINES = 200_000, 8, 20
_HURRIED_NODE = """
import dataclasses, datetime, os, django
os.environ["DJANGO_SETTINGS_MODULE"] = "bnwsite.settings"
django.setup()
from autopilot.invocations import restoring, retention, sweeper
from bnwsite import cli
retention.COUNTED_FOR, restoring.KEYS_KEPT = datetime.timedelta(seconds=20), datetime.timedelta(seconds=40)
chore = sweeper.Chore
sweeper.Chore = lambda name, every, work: chore(name, 5 if name == "retention" else every, work)
cli.main()
"""
_HEAD = ("Calls", "A second", "Memory MiB", "Database MiB", "Files MiB", "Rows", "Used keys", "Archive MiB")


def make_calls(node: Node, token: str, shop: Shop, files: Shop, numbers: range) -> None:
    """One in 100 brings a file of 100 KB. Of the others a third are writes, half of them with a key.

    Those with a key go through the API, and the rest through MCP.
    """
    with closing(http.client.HTTPConnection("127.0.0.1", node.port)) as client:
        for number in numbers:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            tool, given = (shop.read if number % 100 else files.read), {"id": str(number)}
            if number % 3 == 0 and number % 100:
                tool, given = shop.pay, payment(number)
                headers |= {"Idempotency-Key": str(number)} if number % 2 else {}
            if "Idempotency-Key" in headers:
                body = {"capability": tool, "input": given, "wait": 30}
                client.request("POST", "/api/v1/invocations", json.dumps(body), headers)
                answer = json.load(client.getresponse())
            else:
                body = message("tools/call", name=tool, arguments=given)
                client.request("POST", "/mcp", json.dumps(body), headers | ACCEPT)
                answer = json.load(client.getresponse())["result"]["structuredContent"]
            if answer.get("state") != "completed":
                raise RuntimeError(f"Call {number} did not complete: {answer}")


def mebibytes(home: Path, pattern: str) -> float:
    size = 0
    for path in home.glob(pattern):
        with suppress(FileNotFoundError):
            size += path.stat().st_size
    return size / (1 << 20)


def levels(node: Node) -> list[float]:
    [resident] = re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())
    return [
        int(resident) / 1024,
        mebibytes(node.home, "bnw.sqlite3*"),
        mebibytes(node.home, "files/*"),
        Invocation.objects.count(),
        UsedKey.objects.count(),
        mebibytes(node.home, "files/archive/*/*"),
    ]


def main(calls: int) -> None:
    zipped = (200, bytes(100_000), {"Content-Type": "application/zip"})
    with Rig() as rig, Upstream(lambda _: zipped) as upstream, ThreadPoolExecutor(CALLERS) as callers:
        node = rig(env={"BNW_LOG_LEVEL": "warning"})
        node.bnw("node", "retention", "0")
        node.bnw("node", "archive", "0")
        node.program = [sys.executable, "-c", _HURRIED_NODE]
        shop, agent = rig.shop_on(node.start())
        files = share_shop(node, upstream, *AUTO, *HIGH_LIMITS)
        print(*(f"{name:>13}" for name in _HEAD))
        step = -(-calls // LINES)
        for start in range(0, calls, step):
            began, stop = time.monotonic(), min(start + step, calls)
            shares = [range(start + each, stop, CALLERS) for each in range(CALLERS)]
            list(callers.map(lambda numbers: make_calls(node, agent.token, shop, files, numbers), shares))
            figures = [stop, round((stop - start) / (time.monotonic() - began)), *levels(node)]
            print(*(f"{round(each, 1):>13,}" for each in figures), flush=True)
        node.stop()
        archived, left = node.bnw("node", "archive", "--verify")["calls"], Invocation.objects.count()
        print(f"{archived:,} calls verify in the archive, and {left:,} are still in the database.")
        if archived + left < calls or "Traceback" in node.log:
            raise RuntimeError(f"Calls are missing, or the node failed: {node.log[-2000:]}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else CALLS)
