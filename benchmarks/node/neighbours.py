"""How long a call to a healthy API takes while another API hangs and another agent floods the node.

Run `python -m benchmarks.node.neighbours`.
"""

import argparse
import multiprocessing
import statistics
import time
from contextlib import ExitStack
from dataclasses import replace

from tabulate import tabulate

from benchmarks.node.callers import Target, measure
from benchmarks.node.rig import Rig, payments, reads
from tests.support.node import Node
from tests.support.shop import Agent

HANGING_CALLS, FLOODING_CALLERS = 200, 64
HOUR_MS = 3_600_000


def flood(target: Target, callers: int) -> None:
    measure(target, calls=10**9, callers=callers)


def quiet_calls(target: Target) -> list[float]:
    latencies = []
    for _ in range(50):
        time.sleep(0.023)
        latencies += measure(target, calls=1).latencies
    return latencies


def compare(rig: Rig, way: str, *, large: bool) -> list[str]:
    """Two like nodes, one left idle and one beset, take turns."""
    idle, beset = rig(way).start(), rig(way).start()
    quiet = {node: reads(node, *rig.shop_on(node)) for node in (idle, beset)}
    hang(rig, beset)
    flooding = payments(beset, *rig.shop_on(beset))
    if large:
        flooding = replace(
            flooding, arguments=lambda n: {"body": {"amount": n, "lines": [{"n": 1}] * 100_000}}
        )
    times: dict[Node, list[float]] = {idle: [], beset: []}
    for _ in range(4):
        times[idle] += quiet_calls(quiet[idle])
        with ExitStack() as stack:
            flooder = multiprocessing.get_context("fork").Process(
                target=flood, args=[flooding, 4 if large else FLOODING_CALLERS]
            )
            flooder.start()
            stack.callback(flooder.kill)
            time.sleep(0.5)
            times[beset] += quiet_calls(quiet[beset])
            assert flooder.is_alive(), "The flood failed."
        time.sleep(1)
    cuts = [statistics.quantiles(each, n=10) for each in times.values()]
    return [
        f"{cuts[0][at] * 1000:.1f}, {cuts[1][at] * 1000:.1f} ({cuts[1][at] / cuts[0][at]:.2f}x)"
        for at in (4, 8)
    ]


def hang(rig: Rig, node: Node) -> None:
    shop, _ = rig.shop_on(node)
    agent = Agent(node)
    for number in range(HANGING_CALLS):
        agent.submit(shop.read, {"id": f"{number}-{HOUR_MS}"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ways", nargs="+", default=["embedded", "workers"])
    parser.add_argument("--large", action="store_true", help="flood with inputs of 1 MB, four at a time")
    options, rows = parser.parse_args(), []
    for way in options.ways:
        with Rig() as rig:
            rows.append([way, *compare(rig, way, large=options.large)])
    print(tabulate(rows, ["Way to run", "p50 ms: idle, beset", "p90 ms: idle, beset"], "github"))


if __name__ == "__main__":
    main()
