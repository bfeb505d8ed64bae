"""Calls to different tools from one machine and from four, on a PostgreSQL that is 2 ms away.

Run `python -m benchmarks.node.scaling`. Each machine is a web process with its worker.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from benchmarks.node.callers import Target, measure
from benchmarks.node.rig import Rig, reads
from tests.support import free_port
from tests.support.node import Node

MACHINES = 4


def calls_a_second(targets: list[Target], calls: int) -> float:
    """One caller for each target."""
    with ThreadPoolExecutor(len(targets)) as pool:
        timings = list(pool.map(lambda target: measure(target, calls=calls), targets))
    return calls * len(targets) / max(each.seconds for each in timings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay-ms", default="2", help="added to each round trip")
    options = parser.parse_args()
    with Rig() as rig:
        near, port = rig("postgres"), free_port()
        proxy = [
            str(Path(__file__).with_name("delay.py")),
            str(port),
            str(rig.postgres.port),
            options.delay_ms,
        ]
        rig.serve([sys.executable, *proxy], port)
        far = near.database_url.replace(str(rig.postgres.port), str(port))
        machines = [Node(near.home, redis=near.redis, database_url=far) for _ in range(MACHINES)]
        shops = [rig.shop_on(near) for _ in range(2 * MACHINES)]
        tools = [reads(near, shop, agent) for shop, agent in shops]
        rates: dict[tuple[int, int], float] = {}
        for count, machine in enumerate(machines, 1):
            rig.callback(machine.close)
            machine.start()
            for callers in (1, 2) if count in (1, MACHINES) else ():
                targets = [replace(tools[n], port=machines[n % count].port) for n in range(count * callers)]
                calls_a_second(targets, 30)
                rates[count, callers] = calls_a_second(targets, 120)
    rows = [
        [
            callers,
            f"{(one := rates[1, callers]):.1f}",
            f"{(four := rates[MACHINES, callers]):.1f} ({four / one:.2f}x)",
        ]
        for callers in (1, 2)
    ]
    print(tabulate(rows, ["Callers for each machine", "Calls/s, 1 machine", "4 machines"], "github"))


if __name__ == "__main__":
    main()
