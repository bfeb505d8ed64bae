"""The labelled operations, joined with their documents and split by vendor."""

import csv
import hashlib
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from rwx.facts import Facts, facts_in
from rwx.openapi import read_document
from rwx.rules import apply_rules
from rwx.verdict import Letter
from tests.corpus import corpus_dir

Split = Literal["train", "tuning", "test"]

_FOLDER = Path(__file__).parent
_INVENTED_VENDORS = 20

# One company's APIs resemble each other, so all its names fall on one side of the split.
_COMPANIES = {
    "atlassian": ("bitbucket", "crucible", "fecru", "fisheye", "jira"),
    "authentiq": ("6-dot-authentiqio",),
    "bbc": ("bbci",),
    "cisco": ("meraki",),
    "ebay": ("apiz",),
    "getgo": ("citrixonline",),
    "google": ("apigee", "googleapis", "walletobjects"),
    "microsoft": ("appcenter", "azure", "visualstudio", "windows"),
    "netbox": ("netboxdemo",),
    "swagger": ("swaggerhub",),
    "vercel": ("zeit",),
    "vonage": ("nexmo",),
}


@dataclass(frozen=True)
class Example:
    vendor: str
    facts: Facts
    letter: Letter


@dataclass(frozen=True)
class Dataset:
    labelled: list[Example]
    unlabelled_gets: list[Example]
    """The other GETs of the same documents, presumed r. The labelled ones lean towards GETs that act."""

    def presumed_reads(self, per_vendor: int) -> list[Example]:
        """A sample of the unlabelled GETs, without those that the rules suspect of acting."""
        by_vendor = defaultdict(list)
        for example in self.unlabelled_gets:
            if apply_rules(example.facts).verdict.letter == "r":
                by_vendor[example.vendor].append(example)
        chance = random.Random(0)
        return [row for rows in by_vendor.values() for row in chance.sample(rows, min(per_vendor, len(rows)))]


def split_of(vendor: str) -> Split:
    name = vendor.partition(".")[0]
    company = next((company for company, names in _COMPANIES.items() if name in names), name)
    tenth = hashlib.sha256(company.encode()).digest()[0] % 10
    return "test" if tenth == 0 else "tuning" if tenth == 1 else "train"


def load(split: Split) -> Dataset:
    dataset = Dataset([], [])
    for name, letters in _labels().items():
        vendor = name.partition("/")[0].removesuffix(".json")
        if split_of(vendor) == split:
            facts = facts_in(read_document((corpus_dir() / name).read_bytes()))
            dataset.labelled.extend(
                Example(vendor, facts.pop(key), letter) for key, letter in letters.items()
            )
            dataset.unlabelled_gets.extend(
                Example(vendor, f, "r") for f in facts.values() if f.method == "GET"
            )
    return dataset


def invented() -> list[Example]:
    lines = (_FOLDER / "invented.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split(" ", 3) for line in lines if line and not line.startswith("#")]
    return [
        Example(
            f"invented {number % _INVENTED_VENDORS}",
            Facts(method, path, summary=summary),
            cast(Letter, letter),
        )
        for number, (letter, method, path, summary) in enumerate(rows)
    ]


def nameless(facts: Facts) -> Facts:
    """The operation as a document without names, summaries or descriptions gives it."""
    return Facts(facts.method, facts.path, hints=facts.hints, fields=facts.fields)


def _labels() -> dict[str, dict[str, Letter]]:
    by_document: defaultdict[str, dict[str, Letter]] = defaultdict(dict)
    with (_FOLDER / "labels.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            by_document[row["document"]][f"{row['method']} {row['path']}"] = cast(Letter, row["letter"])
    return by_document
