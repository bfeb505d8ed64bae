"""A node with 1,000 tools and 100,000 stored invocations, in turns with an empty one.

Run `python -m benchmarks.node.growth`. Both have five requests in the queue.
"""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta

from tabulate import tabulate

from autopilot.models import Capability, Invocation
from autopilot.models.ids import new_id
from benchmarks.node.callers import measure
from benchmarks.node.rig import Rig, reads
from tests.support.node import Node
from tests.support.shop import payment

TOOLS, INVOCATIONS, TURNS = 1_000, 100_000, 10


def grow(rig: Rig, node: Node) -> None:
    """The history is copies of one real call, over 30 days. Half of it is of the tool that is then timed."""
    operations = [each["operation"] for each in rig.share_github(node, "github", "--all")]
    rig.share_github(node, "more", *operations[: TOOLS - Capability.objects.count()])
    capabilities = list(Capability.objects.all())
    real = Invocation.objects.get(state="completed")
    fields = {field.attname: getattr(real, field.attname) for field in Invocation._meta.concrete_fields}

    def copy(number: int) -> Invocation:
        capability = capabilities[number // 2 % len(capabilities)] if number % 2 else real.capability
        moment = real.created_at - timedelta(days=30) * (1 - number / INVOCATIONS)
        own = {
            "id": new_id(),
            "request_digest": new_id() * 2,
            "turn": number + 2,
            "capability_id": capability.id,
            "revision_id": capability.revision_id,
            "tool": capability.tool,
            **dict.fromkeys(("created_at", "started_at", "finished_at"), moment),
        }
        failed = {"state": "failed", "error_code": "not_sent"} if number % 50 == 0 else {}
        return Invocation(**fields | own | failed)

    for start in range(0, INVOCATIONS, 2_000):
        Invocation.objects.bulk_create(map(copy, range(start, start + 2_000)))


def prepare(rig: Rig, *, large: bool) -> dict[str, Callable[[], list[float]]]:
    node = rig().start()
    shop, agent = rig.shop_on(node)
    agent.call(shop.read, {"id": "1"})
    if large:
        grow(rig, node)
    node.bnw("provider", "policy", shop.pay, "--mode", "ask")
    for amount in range(1, 6):
        agent.submit(shop.pay, payment(amount))
    browser, owner = rig.signed_in(node), node.api()

    def timed(get: Callable[[], object]) -> Callable[[], list[float]]:
        def once() -> float:
            started = time.perf_counter()
            get()
            return time.perf_counter() - started

        return lambda: [once() for _ in range(15)]

    return {
        "The dashboard": timed(lambda: browser.get("/").raise_for_status()),
        "The queue's page": timed(lambda: browser.get("/queue/").raise_for_status()),
        "The queue, by the API": timed(lambda: owner.get("/queue").raise_for_status()),
        "A call, by MCP": lambda: measure(reads(node, shop, agent), calls=50).latencies,
    }


def main() -> None:
    with Rig() as rig:
        nodes = [prepare(rig, large=False), prepare(rig, large=True)]
        rows = []
        for name in nodes[0]:
            seconds = defaultdict(list)
            for _ in range(TURNS):
                for index, measures in enumerate(nodes):
                    seconds[index] += measures[name]()
            empty, large = (statistics.median(each) * 1000 for each in seconds.values())
            rows.append([name, empty, large, large / empty])
    print(tabulate(rows, ["p50", "Empty, ms", "Large, ms", "Ratio"], "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
