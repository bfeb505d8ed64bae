"""How much a node's peak memory rises while it takes in a large answer, and while it hands that on.

python -m benchmarks.node.download [--mib 100]     (Linux: it reads /proc)
"""

import argparse
import gzip
import hashlib
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabulate import tabulate

from benchmarks.node.rig import Rig
from tests.support.node import Node
from tests.support.shop import AUTO, Agent, share_shop
from tests.support.upstream import Upstream


def megabytes(node: Node, field: str) -> float:
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def measured(node: Node, name: str, rows: list[list[object]]) -> Iterator[None]:
    Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")  # Resets the peak.
    before, started = megabytes(node, "VmRSS"), time.monotonic()
    yield
    rows.append([name, megabytes(node, "VmHWM") - before, time.monotonic() - started])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mib", type=int, default=100)
    size = parser.parse_args().mib << 20
    data, rows = random.Random(0).randbytes(size), []
    answers = {
        "Zeros, as gzip": (gzip.compress(bytes(size), 1), {"Content-Encoding": "gzip"}),
        "Random bytes": (data, {"Content-Type": "application/zip"}),
    }
    with Rig() as rig, Upstream() as upstream:
        node, other = rig("embedded").start(), rig("embedded").start()
        shop = share_shop(node, upstream, *AUTO, "--max-answer", size)
        agent = Agent(node)
        agent.call(shop.read, {"id": "small"})
        for name, answer in answers.items():
            upstream.answer = lambda _, answer=answer: (200, *answer)
            with measured(node, f"{name}, from the API", rows):
                call = agent.call(shop.read, {"id": name})
            assert call["output"]["file"]["size"] == size
        with measured(node, "To an agent", rows):
            assert agent.api.get(f"/invocations/{call['id']}/file").content == data

        node.bnw("device", "add", "other", other.bnw("node", "id")["card"])
        other.bnw("contact", "add", "shop", node.url)
        asked = {"capability": shop.read, "node": "shop", "input": {"id": "1"}, "wait": 60}
        remote = (owner := other.api()).post("/invocations", json=asked).json()
        with measured(node, "To another node", rows), measured(other, "From another node", rows):
            fetched = owner.get(f"/invocations/{remote['id']}/file").content
        assert hashlib.sha256(fetched).hexdigest() == call["output"]["file"]["sha256"]
    print(tabulate(rows, ["Transfer", "Rise, MB", "Seconds"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
