"""Fingerprints, and what changed between two versions of a document."""

import copy
import json
import random

import pytest

from rest_tools.wire import describe_changes, fingerprint
from rwx.openapi import Document
from tests.rest_tools.wire.building import TEXT, body, parameter, record, ref

STORED = "v1:b24906816f15fa15557d6a468d4df0adf76299ce1061b3c3c3fde500700f9d06"
RAW = {
    "openapi": "3.0.3",
    "info": {"version": "1"},
    "servers": [{"url": "https://a.test"}],
    "security": [{"key": []}],
    "paths": {"/notes": {"parameters": [parameter("n")], "post": {"requestBody": body(ref("Note"))}}},
    "components": {
        "schemas": {"Note": record(by=ref("User")), "User": record(name=TEXT, pin=ref("Note")), "Other": {}},
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "A"}},
    },
}


def versions(place, value):
    changed = node = copy.deepcopy(RAW)
    *steps, last = (int(step) if step.isdigit() else step for step in place.split())
    for step in steps:
        node = node[step]
    node[last] = value
    old, new = Document.from_raw(RAW), Document.from_raw(changed)
    return old, old.operations[0], new, new.operations[0]


def test_stored_fingerprints_stay_valid():
    document = Document.from_raw(json.loads(json.dumps(RAW, sort_keys=True)))
    assert fingerprint(document, document.operations[0]) == STORED


@pytest.mark.parametrize(
    "place", ["info version", "components schemas Other", "paths /other", "paths /notes post responses"]
)
def test_what_the_request_does_not_depend_on_changes_nothing(place):
    assert describe_changes(*versions(place, {"a": 1})) == []


@pytest.mark.parametrize(
    ("place", "value", "change"),
    [
        ("servers 0 url", "https://b.test", 'servers changed from ["https://a.test"] to ["https://b.test"]'),
        ("components securitySchemes key name", "B", 'security schemes key name changed from "A" to "B"'),
        ("paths /notes parameters 0 required", True, "query parameter n is now required"),
        ("paths /notes parameters", [], "query parameter n was removed"),
        (
            "paths /notes post parameters",
            [parameter("m", required=True)],
            "query parameter m was added and is required",
        ),
        (
            "paths /notes post responses",
            {"200": {"content": {"text/csv": {}}}},
            'media types of its answers changed from [] to ["text/csv"]',
        ),
        ("paths /notes post summary", "Delete all", "summary changed"),
        (
            "components schemas User properties name",
            {"type": "integer"},
            'body (application/json) by name type changed from "string" to "integer"',
        ),
        ("paths /notes parameters 0 style", "form", "its definition was reworded or rearranged"),
    ],
)
def test_a_change_is_noticed_and_described(place, value, change):
    assert describe_changes(*versions(place, value)) == [change]


@pytest.mark.parametrize("seed", range(20))
def test_a_fingerprint_covers_exactly_what_can_be_reached_in_any_order(seed):
    rng = random.Random(seed)
    edges = {n: rng.sample(range(10), rng.randint(0, 2)) for n in range(10)}

    def fingerprints(changed=None):
        schemas = {str(n): {"anyOf": list(map(ref, edges[n])), "default": n == changed} for n in edges}
        paths = {f"/{n}": {"put": {"requestBody": body(ref(n))}} for n in rng.sample(range(10), 10)}
        document = Document.from_raw({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}})
        return {int(each.path[1:]): fingerprint(document, each) for each in document.operations}

    reaching = {0}
    for _ in edges:
        reaching |= {n for n in edges if reaching.intersection(edges[n])}
    before, after = fingerprints(), fingerprints(changed=0)
    assert {n for n in edges if before[n] != after[n]} == reaching
