"""How often `search_tools` finds the right tool, and what `tools/list` and a search cost, through `/mcp`.

Run `python -m benchmarks.search`. Times are also ratios to a `ping` in the same run. No API is called.
"""

import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import django

ROUNDS = 200
NOWHERE = "http://127.0.0.1:9"


def share_all(node, name: str, document: Path) -> dict[str, tuple[str, str]]:
    """The API and operation of each tool."""
    listing = node.bnw("rest", "import", document)
    # By name, since --all leaves out those that the document puts on a second server.
    operations = [each["operation"] for each in listing["operations"] if each["shareable"]]
    how = ["--name", name, "--server", NOWHERE, "--auth", "none", "--allow-side-effects"]
    shared = node.bnw("rest", "share", listing["hash"], *operations, *how)["capabilities"]
    return {each["tool"]: (name, each["operation"]) for each in shared}


def milliseconds(work) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def report_costs(agent, tools: int, queries: list[str]) -> None:
    from tests.autopilot.doors.mcp.client import message

    agent.ask("ping")
    first_list, first_search = milliseconds(agent.listed), milliseconds(lambda: agent.found(queries[0]))
    rounds = [
        (
            milliseconds(lambda: agent.ask("ping")),
            milliseconds(agent.listed),
            milliseconds(partial(agent.found, queries[number % len(queries)])),
        )
        for number in range(ROUNDS)
    ]
    ping, listing, search = (statistics.median(column) for column in zip(*rounds, strict=True))
    print(f"GitHub, {tools} tools: tools/list is {len(agent.send(message('tools/list')).content):,} bytes")
    print(f"  ping          median {ping:.1f} ms")
    print(f"  tools/list    median {listing:.1f} ms ({listing / ping:.1f} pings), first {first_list:.0f} ms")
    print(f"  search_tools  median {search:.1f} ms ({search / ping:.1f} pings), first {first_search:.0f} ms")


def report_hits(title: str, asked, agent_for, operations, *, misses: bool) -> None:
    first = in_five = 0
    for wording in asked:
        found = agent_for(wording.api).found(wording.text, limit=5)
        right = [operations[tool] in {(wording.api, each) for each in wording.right} for tool in found]
        first, in_five = first + any(right[:1]), in_five + any(right)
        if misses and not any(right):
            print(f"    missed: {wording.text}")
    print(f"{title:<34}first {first:>3}, top 5 {in_five:>3} of {len(asked):>3} ({in_five / len(asked):.0%})")


def measure(node, *, misses: bool) -> None:
    from tests.autopilot.doors.mcp.client import McpAgent
    from tests.autopilot.search.wordings import DOCUMENTS, OTHER_DOCUMENTS, wordings
    from tests.corpus import corpus_file

    operations, alone = {}, {}
    for name, document in {**DOCUMENTS, **OTHER_DOCUMENTS}.items():
        operations |= share_all(node, name, corpus_file(document))
        alone[name] = McpAgent(node, granted=[name])
    together = McpAgent(node, granted=DOCUMENTS)
    node.start()
    of_github = sum(api == "github" for api, _ in operations.values())
    report_costs(
        alone["github"], of_github, [each.text for each in wordings("tuning") if each.api == "github"]
    )
    for part in ("tuning", "held-out", "later", "other-apis"):
        report_hits(f"{part}, each API alone", wordings(part), alone.get, operations, misses=misses)
    for part in ("tuning", "held-out", "later"):
        report_hits(
            f"{part}, all three at once", wordings(part), lambda _: together, operations, misses=misses
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="name the wordings that were missed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(BNW_HOME=f"{folder}/home", DJANGO_SETTINGS_MODULE="bnwsite.settings")
        django.setup()
        from tests.support.node import Node

        node = Node(Path(folder, "home"))
        try:
            measure(node, misses=options.misses)
        finally:
            node.close()


if __name__ == "__main__":
    main()
