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


def cpu_milliseconds(work) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def spread(times: list[float]) -> str:
    return f"median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def report_costs(agent, revisions: tuple[str, ...], queries: list[str]) -> None:
    from autopilot.search.catalog import search_tools
    from tests.autopilot.doors.mcp.client import message

    agent.ask("ping")
    first_list, first_search = milliseconds(agent.listed), milliseconds(lambda: agent.found(queries[0]))
    rounds = [
        (
            milliseconds(lambda: agent.ask("ping")),
            milliseconds(agent.listed),
            milliseconds(partial(agent.found, query)),
        )
        for query in queries
    ]
    ping, listing, search = zip(*rounds, strict=True)
    pings = statistics.median(search) / statistics.median(ping)
    ranking = [cpu_milliseconds(partial(search_tools, revisions, (), query, 10)) for query in queries]
    print(f"{len(revisions)} tools: tools/list is {len(agent.send(message('tools/list')).content):,} bytes")
    print(f"  ping          {spread(ping)}")
    print(f"  tools/list    {spread(listing)}, first {first_list:.0f} ms")
    print(f"  search_tools  {spread(search)} ({pings:.1f} pings), first {first_search:.0f} ms")
    print(f"  CPU to rank   {spread(ranking[1:])}")


def report_hits(title: str, asked, find, operations, *, misses: bool = False) -> None:
    first = in_five = 0
    for wording in asked:
        right = [
            operations[tool] in {(wording.api, each) for each in wording.right} for tool in find(wording)
        ]
        first, in_five = first + any(right[:1]), in_five + any(right)
        if misses and not any(right):
            print(f"    missed: {wording.text}")
    print(f"{title:<34}first {first:>3}, top 5 {in_five:>3} of {len(asked):>3} ({in_five / len(asked):.0%})")


def revisions_of(*services: str) -> tuple[str, ...]:
    from autopilot.models import Capability

    shared = Capability.objects.filter(service__name__in=services).order_by("tool")
    return tuple(shared.values_list("revision", flat=True))


def measure(node, *, misses: bool) -> None:
    from autopilot.search.catalog import embed_shared_tools, search_tools
    from tests.autopilot.doors.mcp.client import McpAgent
    from tests.autopilot.search.wordings import TEST_DOCUMENTS, TUNING_DOCUMENTS, wordings
    from tests.corpus import GITHUB, STRIPE, corpus_file

    documents = {**TUNING_DOCUMENTS, **TEST_DOCUMENTS, "github2": GITHUB, "stripe2": STRIPE}
    operations, alone = {}, {}
    for name, document in documents.items():
        operations |= share_all(node, name, corpus_file(document))
        alone[name] = McpAgent(node, granted=[name])
    seven, everything = McpAgent(node, granted=TEST_DOCUMENTS), McpAgent(node, granted=documents)
    tuning, test = wordings("tuning"), wordings("test")
    parts = {"GitHub": [each for each in tuning if each.api == "github"], "tuning": tuning, "test": test}

    def by_words(wording) -> list[str]:
        return [each.name for each in search_tools(revisions_of(wording.api), (), wording.text, 5)]

    def by_door(wording) -> list[str]:
        return alone[wording.api].found(wording.text, limit=5)

    for title, asked in parts.items():
        report_hits(f"{title}, by words alone", asked, by_words, operations)
    print(f"Embedding takes {cpu_milliseconds(embed_shared_tools) / len(operations):.1f} ms of CPU a tool")
    node.start()
    queries = [each.text for each in tuning]
    report_costs(alone["github"], revisions_of("github"), queries)
    report_costs(everything, revisions_of(*documents), queries)
    for title, asked in parts.items():
        report_hits(title, asked, by_door, operations, misses=misses)
    for api in TEST_DOCUMENTS:
        report_hits(f"  {api}", [each for each in test if each.api == api], by_door, operations)
    report_hits("test, all seven at once", test, lambda each: seven.found(each.text, limit=5), operations)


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
