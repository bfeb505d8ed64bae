"""What 20 rules, and a budget, add to a call. Like tools on one node are called in turns.

Run `python -m benchmarks.node.rules`.
"""

import statistics
import timeit
from collections import defaultdict
from functools import partial

from autopilot.access.capabilities import find_capability
from autopilot.access.rules.verdicts import verdict_on
from autopilot.people.identities import find_identity
from benchmarks.node.callers import measure
from benchmarks.node.rig import Rig, payments
from tests.support.shop import payment

TURNS = 40
# None is met, so all are evaluated.
CONDITIONS = (
    "input.body.amount < -{}",
    "input.body.amount in [-1, -{}] || requester.name == 'nobody'",
    "has(input.body.note) && input.body.note.startsWith('x{}')",
    "tool.letter == 'x' && input.body.amount > 1000000{}",
)
BUDGET = ("--sum", "input.body.amount", "--limit", "1e14", "--per", "day")


def main() -> None:
    with Rig() as rig:
        node = rig().start()
        shops = {name: rig.shop_on(node) for name in ("no rules", "20 rules", "a budget")}
        for number in range(20):
            rule = ["--when", CONDITIONS[number % 4].format(number), "--then", "deny"]
            node.bnw("rule", "add", f"rule{number}", "--on", shops["20 rules"][0].pay, *rule)
        node.bnw("rule", "add", "budget", "--on", shops["a budget"][0].pay, *BUDGET)
        seconds = defaultdict(list)
        for _ in range(TURNS):
            for name, (shop, agent) in shops.items():
                seconds[name] += measure(payments(node, shop, agent), calls=20).latencies
        plain = statistics.median(seconds["no rules"])
        for name, (shop, agent) in shops.items():
            judge = partial(verdict_on, find_capability(shop.pay), find_identity(agent.id), payment())
            judging = statistics.median(timeit.repeat(judge, number=1, repeat=2000))
            whole = statistics.median(seconds[name])
            added = f"{(whole - plain) * 1e3:+.2f} ms, {whole / plain:.2f}x"
            print(f"{name}: p50 {whole * 1e3:.2f} ms ({added}); the verdict alone {judging * 1e3:.3f} ms")


if __name__ == "__main__":
    main()
