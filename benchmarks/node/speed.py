"""MCP `tools/call` through the node and through FastMCP, in turns, against one loopback server.

python -m venv .cache/fastmcp && .cache/fastmcp/bin/pip install 'fastmcp==4.2.*'
python -m benchmarks.node.speed .cache/fastmcp/bin/python
"""

import argparse
import json
import os
from pathlib import Path

from tabulate import tabulate

from benchmarks.node.callers import Target, Timings, measure
from benchmarks.node.rig import Rig, payments, reads
from tests.support import free_port
from tests.support.shop import DOCUMENT

CALLS_A_TURN = {1: 150, 16: 400}


def start_fastmcp(rig: Rig, python: str) -> dict[str, Target]:
    port, document = free_port(), rig.folder / "shop.json"
    document.write_text(json.dumps(DOCUMENT))
    offline = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}
    script = Path(__file__).with_name("fastmcp_peer.py")
    rig.serve([python, str(script), str(document), rig.url, str(port)], port, os.environ | offline)
    return {
        "GET": Target(port, "getItem", lambda number: {"id": str(number)}),
        "POST": Target(port, "sendPayment", lambda number: {"amount": number}),
    }


def start_node(rig: Rig, way: str) -> dict[str, Target]:
    node = rig(way).start()
    shop, agent = rig.shop_on(node)
    return {"GET": reads(node, shop, agent), "POST": payments(node, shop, agent)}


def in_turns(targets: dict[str, Target], callers: int, turns: int) -> dict[str, Timings]:
    timings = {name: Timings() for name in targets}
    for target in targets.values():
        measure(target, calls=100, callers=callers)
    for _ in range(turns):
        for name, target in targets.items():
            timings[name].add(measure(target, calls=CALLS_A_TURN[callers], callers=callers))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python", help="the Python that has FastMCP")
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--ways", nargs="+", default=["embedded", "workers"])
    options = parser.parse_args()
    rows = []
    with Rig() as rig:
        servers = {"FastMCP": start_fastmcp(rig, options.python)}
        servers |= {way: start_node(rig, way) for way in options.ways}
        for method in ("GET", "POST"):
            for callers in CALLS_A_TURN:
                timings = in_turns(
                    {name: each[method] for name, each in servers.items()}, callers, options.turns
                )
                peer = timings["FastMCP"]
                for name, own in timings.items():
                    figures = [(own.p50, peer.p50), (own.p99, peer.p99), (own.per_second, peer.per_second)]
                    rows.append([method, callers, name, *(f"{a:.1f} ({a / b:.2f}x)" for a, b in figures)])
    print(tabulate(rows, ["Call", "Callers", "Server", "p50 ms", "p99 ms", "Calls/s"], "github"))


if __name__ == "__main__":
    main()
