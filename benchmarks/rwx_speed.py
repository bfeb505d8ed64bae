"""How long labelling GitHub's document takes, and one match among 1,000 operations.

Run `python -m benchmarks.rwx_speed`. Each figure is also a ratio to a yardstick from the same run.
"""

import json
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.parse import urlparse

import rwx
from tests.corpus import GITHUB, STRIPE, corpus_file

ROUNDS = 5


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def label_github(engine: str) -> float:
    document = rwx.load_spec(corpus_file(GITHUB)).document
    return seconds(lambda: rwx.label_document(document, engine=engine))


def in_new_process(engine: str) -> float:
    """So that the time includes importing the runtime and loading the weights."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(label_github, engine).result()


def labelling() -> None:
    data = corpus_file(GITHUB).read_bytes()
    parsing = min(seconds(lambda: json.loads(data)) for _ in range(ROUNDS))
    print(f"GitHub's document, best of {ROUNDS}; json.loads of it takes {parsing:.3f} s")
    for engine in ("default", "model", "mechanical"):
        taken = min(in_new_process(engine) for _ in range(ROUNDS))
        print(f"  {engine:<12}{taken:6.2f} s  {taken / parsing:5.1f} x json.loads")


def matching() -> None:
    documents = [rwx.load_spec(corpus_file(name)).document for name in (GITHUB, STRIPE)]
    operations = [operation for document in documents for operation in document.operations][:1000]
    rows = [
        {"key": op.key, "method": op.method, "path": op.path, "letter": "x", "marker": "tight"}
        for op in operations
    ]
    matcher = rwx.matcher_from([{"servers": ["https://api.example.com"], "rows": rows}])

    def calls(host: str) -> list[tuple[str, str]]:
        return [
            (op.method, f"https://{host}" + re.sub(r"\{[^}]*\}", str(time.monotonic_ns()), op.path))
            for op in operations
        ]

    def each(work: Callable[[str, str], object], host: str) -> float:
        batches = [calls(host) for _ in range(ROUNDS * 4)]
        return min(seconds(lambda b=batch: [work(*call) for call in b]) for batch in batches) / len(
            operations
        )

    parsing = each(lambda _, url: urlparse(url), "api.example.com")
    print(f"One match among {len(rows)} operations, new ids each call; urlparse takes {parsing * 1e6:.1f} µs")
    for name, host in (("documented", "api.example.com"), ("undocumented", "other.example.com")):
        taken = each(matcher.match, host)
        print(f"  {name:<12}{taken * 1e6:6.1f} µs {taken / parsing:5.1f} x urlparse")


if __name__ == "__main__":
    labelling()
    matching()
