"""The everyday wordings that search is measured by."""

from dataclasses import dataclass
from pathlib import Path

from tests.corpus import GITHUB, SLACK, STRIPE

TUNING_DOCUMENTS = {
    "github": GITHUB,
    "stripe": STRIPE,
    "slack": SLACK,
    "spotify": "spotify.com.json",
    "asana": "asana.com.json",
    "digitalocean": "digitalocean.com.json",
    "gmail": "googleapis.com/gmail.json",
    "keycloak": "keycloak.local.json",
    "gitea": "gitea.io.json",
}
TEST_DOCUMENTS = {
    "docker": "docker.com/engine.json",
    "box": "box.com.json",
    "calendar": "googleapis.com/calendar.json",
    "netlify": "netlify.com.json",
    "square": "squareup.com.json",
    "xero": "xero.com/xero_accounting.json",
    "zoom": "zoom.us.json",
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
