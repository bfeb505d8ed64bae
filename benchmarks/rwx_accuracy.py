"""How often each engine is exact, too loose and too tight, on vendors held out of training and tuning.

Run `python -m benchmarks.rwx_accuracy`. While changing rules or thresholds, use `--split tuning` and
`--split outside_tuning`. `--split unseen` is the test set of vendors outside APIs.guru's directory.
"""

import argparse
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tabulate import tabulate

from benchmarks import rwx_unseen
from rwx.labelling import Labeller
from rwx.model.features import method_group
from rwx.verdict import READ_METHODS, Verdict
from training import dataset
from training.dataset import Example

# The share of each method in whole documents. The labelled rows are mostly POST. PUT includes PATCH.
NATURAL_MIX = {"GET": 0.45, "POST": 0.29, "PUT": 0.14, "DELETE": 0.12}
OUTCOMES = ("exact", "too loose", "too tight")

Tally = dict[str, Counter[str]]


def judge(labeller: Labeller, examples: Sequence[Example]) -> list[tuple[Example, Verdict]]:
    verdicts = labeller.label({str(n): example.facts for n, example in enumerate(examples)}).verdicts
    return list(zip(examples, verdicts.values(), strict=True))


def outcome_of(example: Example, verdict: Verdict) -> str:
    if verdict.letter == example.letter:
        return "exact"
    return "too loose" if verdict.letter < example.letter else "too tight"


def tally(labeller: Labeller, examples: Sequence[Example]) -> Tally:
    counts: Tally = defaultdict(Counter)
    for example, verdict in judge(labeller, examples):
        counts[method_group(example.facts.method)][outcome_of(example, verdict)] += 1
    return counts


def shares(counts: Tally, mix: dict[str, float]) -> str:
    totals = (
        sum(share * counts[group][outcome] / counts[group].total() for group, share in mix.items())
        for outcome in OUTCOMES
    )
    return " / ".join(f"{100 * total / sum(mix.values()):.1f}" for total in totals)


def measure(engine: str, labelled: list[Example], other_gets: list[Example]) -> list[str]:
    labeller = Labeller(engine)
    counts = tally(labeller, labelled)
    with_all_gets = {**counts, "GET": counts["GET"] + tally(labeller, other_gets)["GET"]}
    return [
        shares(counts, NATURAL_MIX),
        shares(with_all_gets, NATURAL_MIX),
        shares(counts, {group: counts[group].total() for group in counts}),
        *(shares(counts, {group: 1}) for group in NATURAL_MIX),
    ]


def with_interval(count: int, total: int) -> str:
    """Wilson's 95% interval, which takes the operations as independent."""
    z = 1.96
    middle = (count + z**2 / 2) / (total + z**2)
    half = z * math.sqrt(count * (total - count) / total + z**2 / 4) / (total + z**2)
    return f"{count} of {total}, {count / total:.1%} ({max(0, middle - half):.1%} to {middle + half:.1%})"


def report_default(examples: Sequence[Example]) -> None:
    judged = judge(Labeller(), examples)
    by_vendor: Tally = defaultdict(Counter)
    for example, verdict in judged:
        by_vendor[example.vendor][outcome_of(example, verdict)] += 1
    rows = [[vendor, *(counts[each] for each in OUTCOMES)] for vendor, counts in by_vendor.items()]
    print(f"\nThe default engine:\n\n{tabulate(rows, ['Vendor', *OUTCOMES], tablefmt='github')}\n")
    for outcome, count in sum(by_vendor.values(), Counter()).items():
        print(f"{outcome}: {with_interval(count, len(judged))}")
    gets = [(example.letter, verdict) for example, verdict in judged if example.facts.method in READ_METHODS]
    unasked = [letter for letter, verdict in gets if verdict.marker == "settled"]
    print(f"GETs: {len(gets)}, of which {sum(letter != 'r' for letter, _ in gets)} act")
    acting = with_interval(len(unasked) - unasked.count("r"), len(unasked))
    print(f"GETs that act, of those that run unasked: {acting}")


def without_names(examples: list[Example]) -> list[Example]:
    return [replace(example, facts=dataset.nameless(example.facts)) for example in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["test", "tuning", "outside_tuning", "unseen"], default="test")
    parser.add_argument("--jev", action="store_true", help="also ask Jev, at your cost")
    options = parser.parse_args()

    data = (dataset if options.split in ("test", "tuning") else rwx_unseen).load(options.split)
    methods = Counter(method_group(example.facts.method) for example in data.labelled)
    vendors = len({example.vendor for example in data.labelled})
    print(f"{len(data.labelled)} labelled operations of {vendors} vendors: {dict(methods)}")
    print(f"'All GETs' adds their {len(data.unlabelled_gets)} unlabelled GETs, presumed r.")
    print(f"Each cell is {' / '.join(OUTCOMES)}, in percent.\n")

    texts = {
        "as written": (data.labelled, data.unlabelled_gets),
        "no names": (without_names(data.labelled), without_names(data.unlabelled_gets)),
    }
    engines = ["default", "model", "mechanical", *(["jev"] if options.jev else [])]
    rows = [[engine, text, *measure(engine, *texts[text])] for text in texts for engine in engines]
    headers = ["Engine", "Text", "Natural mix", "Natural mix, all GETs", "Labelled rows", *NATURAL_MIX]
    print(tabulate(rows, headers, tablefmt="github"))
    report_default(data.labelled)


if __name__ == "__main__":
    main()
