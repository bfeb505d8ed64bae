"""How often each engine is exact, too loose and too tight, on vendors held out of training and tuning.

Run `python -m benchmarks.rwx_accuracy`. While changing rules or thresholds, use `--split tuning`.
`--split unseen` scores a random sample of whole documents from outside APIs.guru's directory.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tabulate import tabulate

from benchmarks import rwx_unseen
from rwx.labelling import Labeller
from rwx.model.features import method_group
from training import dataset
from training.dataset import Example

# The share of each method in whole documents. The labelled rows are mostly POST. PUT includes PATCH.
NATURAL_MIX = {"GET": 0.45, "POST": 0.29, "PUT": 0.14, "DELETE": 0.12}
OUTCOMES = ("exact", "too loose", "too tight")

Tally = dict[str, Counter[str]]


def tally(labeller: Labeller, examples: Sequence[Example]) -> Tally:
    verdicts = labeller.label({str(n): example.facts for n, example in enumerate(examples)}).verdicts
    counts: Tally = defaultdict(Counter)
    for example, verdict in zip(examples, verdicts.values(), strict=True):
        wrong = "too loose" if verdict.letter < example.letter else "too tight"
        counts[method_group(example.facts.method)][
            "exact" if verdict.letter == example.letter else wrong
        ] += 1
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


def unasked(examples: Sequence[Example]) -> str:
    gets = [example for example in examples if method_group(example.facts.method) == "GET"]
    verdicts = Labeller().label({str(n): example.facts for n, example in enumerate(gets)}).verdicts.values()
    settled = [each for each, verdict in zip(gets, verdicts, strict=True) if verdict.marker == "settled"]
    acting = sum(each.letter != "r" for each in settled)
    return (
        f"Of {len(gets)} labelled GETs, {sum(each.letter != 'r' for each in gets)} act. "
        f"The default engine lets {len(settled)} run unasked, of which {acting} act."
    )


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
    print(f"\n{unasked(data.labelled)}")


if __name__ == "__main__":
    main()
