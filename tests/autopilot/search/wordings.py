"""The everyday wordings that search is measured by."""

from dataclasses import dataclass
from pathlib import Path

from tests.corpus import GITHUB, SLACK, STRIPE

DOCUMENTS = {"github": GITHUB, "stripe": STRIPE, "slack": SLACK}
OTHER_DOCUMENTS = {
    "spotify": "spotify.com.json",
    "asana": "asana.com.json",
    "digitalocean": "digitalocean.com.json",
    "gmail": "googleapis.com/gmail.json",
}


@dataclass(frozen=True)
class Wording:
    api: str
    text: str
    right: tuple


def wordings(part):
    lines = Path(__file__).with_name(f"wordings-{part}.tsv").read_text().splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return [Wording(api, text, tuple(right)) for api, text, *right in rows]
