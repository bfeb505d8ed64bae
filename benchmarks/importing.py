"""How long importing and sharing real documents takes, and how that grows with their size.

Run `python -m benchmarks.importing`. Every command is a process of its own, so its start-up counts.
Nothing is called: the tools are shared against a loopback address.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

from tests.corpus import GITHUB, STRIPE, corpus_file
from tests.rest_tools.wire.building import ring

ROUNDS = 3
SHARE_ALL = (
    "--all --server http://127.0.0.1:1 --allow-side-effects --mode ask --auto-up-to r --access account"
)

_BNW = "from bnwsite.cli import main; main()"
_BNW_WITHOUT_MODEL = (
    "import functools, rwx; "
    f"rwx.label_document = functools.partial(rwx.label_document, engine='mechanical'); {_BNW}"
)
_MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def then(self, other: "Cost") -> "Cost":
        peak = max(self.megabytes, other.megabytes)
        return Cost(self.seconds + other.seconds, self.cpu_seconds + other.cpu_seconds, peak)


def run(program: str, home: str, *arguments: str) -> tuple[Any, Cost]:
    left_out = ("BNW_", "PYTHONDONTWRITEBYTECODE")  # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    command = [sys.executable, "-c", program, *arguments, "--json"]
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, env=environment | {"BNW_HOME": home}, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"bnw {' '.join(arguments)} failed: {output.read().decode()}")
        return json.load(output), Cost(
            seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / _MAXRSS_PER_MB
        )


def measure(document: Path, *, model: bool, share: bool) -> tuple[Cost, int]:
    """With the number of operations listed, or of tools shared."""
    program = _BNW if model else _BNW_WITHOUT_MODEL
    with tempfile.TemporaryDirectory() as home:
        run(program, home, "node", "id")  # Creates the keys and the database.
        listing, cost = run(program, home, "rest", "import", str(document))
        if not share:
            return cost, len(listing["operations"])
        shared, sharing = run(program, home, "rest", "share", listing["hash"], *SHARE_ALL.split())
        return cost.then(sharing), len(shared["capabilities"])


def write_multiple(document: Path, times: int, target: Path) -> None:
    """Each copy has paths, ids and schemas of its own, so that no cache makes it cheaper than the first."""
    text = document.read_text(encoding="utf-8")
    whole = json.loads(text)
    whole["paths"], whole["components"]["schemas"] = {}, {}
    for number in range(times):
        prefix = f"c{number}"
        renamed = text.replace("#/components/schemas/", f"#/components/schemas/{prefix}")
        copy = json.loads(renamed.replace('"operationId":"', f'"operationId":"{prefix}'))
        whole["paths"] |= {f"/{prefix}{path}": item for path, item in copy["paths"].items()}
        schemas = copy["components"]["schemas"]
        whole["components"]["schemas"] |= {prefix + name: schema for name, schema in schemas.items()}
    target.write_text(json.dumps(whole, separators=(",", ":")), encoding="utf-8")


def main() -> None:
    github, stripe = corpus_file(GITHUB), corpus_file(STRIPE)
    with tempfile.TemporaryDirectory() as folder:
        tenfold = Path(folder, "stripe-10.json")
        # In a process of its own: a child's peak memory starts from its parent's.
        code = f"from {__spec__.name} import *; write_multiple(Path(sys.argv[1]), 10, Path(sys.argv[2]))"
        subprocess.run([sys.executable, "-c", code, stripe, tenfold], check=True)
        rings = [Path(folder, f"ring-{operations}.json") for operations in (20, 200)]
        for path, operations in zip(rings, (20, 200), strict=True):
            path.write_text(json.dumps(ring(operations, 1000)), encoding="utf-8")
        cases = [
            ("20 operations on a ring of 1,000 schemas: import", rings[0], False, False),
            ("200 operations on that ring: import", rings[1], False, False),
            ("GitHub: import", github, True, False),
            ("GitHub: import, model aside", github, False, False),
            ("Stripe: import and share", stripe, True, True),
            ("Stripe: import and share, model aside", stripe, False, True),
            ("Stripe ten times over, model aside", tenfold, False, True),
        ]
        rows, costs = [], []
        for name, document, model, share in cases:
            cost, count = min(measure(document, model=model, share=share) for _ in range(ROUNDS))
            rows.append((name, document.stat().st_size / 1e6, count, *vars(cost).values()))
            costs.append(cost)
    print(f"Best of {ROUNDS}, on {os.cpu_count()} cores")
    print(
        tabulate(rows, ["", "MB of JSON", "Operations", "Seconds", "CPU seconds", "Peak MB"], floatfmt=".1f")
    )
    for what, (once, ten) in {"operations on a ring": costs[:2], "size of Stripe": costs[-2:]}.items():
        print(
            f"Ten times the {what}: {ten.cpu_seconds / once.cpu_seconds:.1f} times the CPU time, "
            f"{ten.megabytes / once.megabytes:.1f} times the memory"
        )


if __name__ == "__main__":
    main()
