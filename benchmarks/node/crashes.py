"""Kill the node and its workers, and restart Redis and PostgreSQL, at random moments under load.

Run `python -m benchmarks.node.crashes`. The ways to run go side by side. One stops with an error if a call is
repeated, lost or left unsigned, if a file is missing or wrong, or if the budget is not exact.
"""

import argparse
import multiprocessing
import sys
import time
from collections import Counter

from benchmarks.node.rig import Rig
from tests.corpus import CACHE
from tests.support.chaos import Chaos
from tests.support.factory import WAYS
from tests.support.upstream import Upstream

ROUNDS_A_HOME = 200  # Then every call is checked. Adding up a budget takes longer as its calls grow.
ROUNDS_A_SWEEP = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="for each way to run")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS)
    options = parser.parse_args()
    new_process = multiprocessing.get_context("spawn").Process
    runs = [
        new_process(target=run, name=way, args=(way, options.rounds, options.seed)) for way in options.ways
    ]
    for each in runs:
        each.start()
    for each in runs:
        each.join()
    if failed := [each.name for each in runs if each.exitcode]:
        sys.exit(f"Failed: {', '.join(failed)}")


def run(way: str, rounds: int, seed: int) -> None:
    tally: Counter[tuple[str, str]] = Counter()
    started = time.monotonic()
    for first in range(0, rounds, ROUNDS_A_HOME):
        with Rig() as rig, Upstream() as upstream:
            node = rig(way)
            node.forks = True
            postgres = rig.postgres if way == "postgres" else None
            chaos = Chaos(node, upstream, seed=f"{seed} {first}", postgres=postgres)
            try:
                with chaos:
                    for done in range(first + 1, min(first + ROUNDS_A_HOME, rounds) + 1):
                        chaos.round()
                        if done % ROUNDS_A_SWEEP == 0:
                            print(f"{way}: {done} rounds in {time.monotonic() - started:.0f} s", flush=True)
                            chaos.await_sweep()
                tally.update(chaos.verdict())
            except Exception as error:
                log = CACHE / f"crashes-{way}.log"
                log.write_text(node.log)
                error.add_note(
                    f"After {first} rounds, and then {dict(chaos.tally)}. The node's log is {log}."
                )
                raise
    print(summary(f"{way} passed {rounds:,} rounds in {time.monotonic() - started:.0f} s", tally), flush=True)


def summary(title: str, tally: Counter[tuple[str, str]]) -> str:
    lines = [title]
    for subject in ("rounds", "upstream", "doors", "retries", "endings", "checks"):
        counts = [f"{name} {count:,}" for (of, name), count in sorted(tally.items()) if of == subject]
        lines.append(f"  {subject:<10}{', '.join(counts)}")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
