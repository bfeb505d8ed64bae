"""Kill the node and its worker, and restart Redis and PostgreSQL, at random moments under load.

Run `python -m benchmarks.node.crashes`. It stops with an error if a call is repeated, lost or left unsigned.
"""

import argparse
from collections import Counter

from benchmarks.node.rig import Rig
from tests.support.chaos import Chaos
from tests.support.factory import WAYS
from tests.support.upstream import Upstream


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="for each way to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS)
    parser.add_argument("--budget", action="store_true", help="16 callers and 4 workers press on a budget")
    options = parser.parse_args()
    for way in options.ways:
        with Rig() as rig, Upstream() as upstream:
            postgres = rig.postgres if way == "postgres" else None
            crowd = {"callers": 16, "workers": 4} if options.budget else {}
            chaos = Chaos(rig(way), upstream, seed=options.seed, postgres=postgres, **crowd)
            if options.budget:
                chaos.raise_budget(0.5)
            with chaos:
                strike = chaos.budget_round if options.budget else chaos.round
                faults = Counter(strike() for _ in range(options.rounds))
            endings = chaos.verdict()
            print(f"{way}: {dict(faults)}")
            print(
                f"  {len(upstream.seen)} requests arrived, none twice. Results: {dict(endings)}", flush=True
            )


if __name__ == "__main__":
    main()
