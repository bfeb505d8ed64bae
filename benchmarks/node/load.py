"""Many waiting callers, memory over many calls, and more workers. Needs Linux, Redis and PostgreSQL.

Run `python -m benchmarks.node.load`, or name some of: waiting, memory, workers.
"""

import re
import statistics
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import httpx

from autopilot.models import Invocation
from benchmarks.node.callers import Target, Timings, measure
from benchmarks.node.rig import Rig, payments, reads
from tests.support import eventually
from tests.support.node import Node

CALLERS = 200


def waiting(rig: Rig) -> None:
    node = rig().start()
    shop, agent = rig.shop_on(node)
    browser = rig.signed_in(node)
    measure(reads(node, shop, agent), calls=10)
    print(f"Idle: the dashboard takes {statistics.median(_page_ms(browser) for _ in range(20)):.0f} ms")
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(measure, reads(node, shop, agent, delay_ms=2000), calls=CALLERS, callers=CALLERS)
        _report("a 2 s upstream", slow, browser)

        node.bnw("provider", "policy", shop.pay, "--mode", "ask")
        asking = pool.submit(measure, payments(node, shop, agent), calls=CALLERS, callers=CALLERS)
        queued = Invocation.objects.filter(waiting_for="provider")
        eventually(lambda: queued.count() == CALLERS)
        owner, ids = node.api(), list(queued.values_list("id", flat=True))
        pool.submit(lambda: [owner.post(f"/invocations/{each}/run", json={}) for each in ids])
        _report("approval", asking, browser)


def _report(what: str, calls: "Future[Timings]", browser: httpx.Client) -> None:
    pages = []
    while not calls.done():
        pages.append(_page_ms(browser))
        time.sleep(0.1)
    timings = calls.result()
    print(
        f"Waiting on {what}: {len(timings.latencies)} answered in {timings.seconds:.1f} s. Meanwhile the "
        f"dashboard took {statistics.median(pages):.0f} ms, and at worst {max(pages):.0f} ms"
    )


def _page_ms(browser: httpx.Client) -> float:
    return browser.get("/").raise_for_status().elapsed.total_seconds() * 1000


def memory(rig: Rig) -> None:
    node = rig()
    tools = {each["operation"]: each["tool"] for each in rig.share_github(node, "github", "--all")}
    _, agent = rig.shop_on(node.start())
    issue = tools["POST /repos/{owner}/{repo}/issues"]
    target = Target(
        node.port, issue, lambda n: {"owner": "a", "repo": "b", "body": {"title": f"No. {n}"}}, agent.token
    )
    sizes = []
    for _ in range(5):
        measure(target, calls=4_000, callers=16)
        sizes.append(f"{_megabytes(node):.0f}")
    print(f"Resident MB with {len(tools)} tools shared, after each 4,000 calls: {', '.join(sizes)}")


def _megabytes(node: Node) -> float:
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) * 1024 / 1e6


def workers(rig: Rig) -> None:
    node = rig("postgres").start("--no-worker")
    shop, agent = rig.shop_on(node)
    target = reads(node, shop, agent, delay_ms=500)
    for count in (1, 2, 3, 4):
        node.spawn("worker", "--threads", "8")
        eventually(lambda count=count: node.bnw("node", "status")["workers"] == count, 60, 0.5)
        measure(target, calls=8 * count, callers=8 * count)
        rate = measure(target, calls=128 * count, callers=64).per_second
        print(f"Workers of 8 threads, a 0.5 s upstream, 64 callers: {count} make {rate:.1f} calls/s")


if __name__ == "__main__":
    scenarios = {each.__name__: each for each in (waiting, memory, workers)}
    for name in sys.argv[1:] or scenarios:
        with Rig() as rig:
            scenarios[name](rig)
