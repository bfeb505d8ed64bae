"""Many waiting callers, and the dashboard meanwhile. Run `python -m benchmarks.node.load`."""

import statistics
import time
from concurrent.futures import Future, ThreadPoolExecutor

import httpx

from autopilot.models import Invocation
from benchmarks.node.callers import Timings, measure
from benchmarks.node.rig import Rig, payments, reads
from tests.support import eventually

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


if __name__ == "__main__":
    with Rig() as rig:
        waiting(rig)
