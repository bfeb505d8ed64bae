import json
from pathlib import Path

import pytest

from rwx import RwxError, Spec, load_spec, matcher_from
from rwx.labelling import Labeller
from rwx.openapi import Document
from rwx.outputs import write_map
from tests.rwx.support import api

SHOP = api("GET /pets/{id}", "DELETE /pets/{id}", "POST /pets addPet", "POST /orders", "GET /")
NAMES = ["api.shop.test.rwxmap.json", "api.shop.test.rwxmap.review.json", "api.shop.test.openapi.rwx.json"]


def written(raw, folder, address=None, **options):
    spec = Spec(Document.from_raw(raw, url=address), b"", "shop.json", address)
    files = write_map(spec, folder, Labeller("mechanical"), **options).files
    return [json.loads(file.read_bytes()) for file in files]


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


def test_the_combined_map(tmp_path):
    combined, _, _ = written(SHOP, tmp_path)
    assert list(combined) == [
        "rwxmapVersion",
        "source",
        "vendor",
        "bareguard",
        "mcp",
        "webmcp",
        "jev",
        "rwxlite",
    ]
    assert combined["bareguard"]["tools"] == {
        "api.shop.test.id": {"letter": "x", "marker": "settled"},
        "api.shop.test.addPet": {"letter": "w", "marker": "loose"},
        "api.shop.test.orders": {"letter": "x", "marker": "tight"},
        "api.shop.test.get": {"letter": "r", "marker": "settled"},
    }
    assert combined["mcp"]["POST /pets"] == {
        "operationId": "addPet",
        "annotations": {"readOnlyHint": False, "destructiveHint": False},
        "_meta": {
            "io.github.hamr0.rwxmap/class": "w",
            "io.github.hamr0.rwxmap/destructive": False,
            "io.github.hamr0.rwxmap/evidence": "list",
            "io.github.hamr0.rwxmap/review": "loose",
        },
    }
    assert list(combined["mcp"]["GET /"]) == ["annotations", "_meta"]
    assert combined["mcp"]["GET /pets/{id}"]["annotations"] == {"readOnlyHint": True}
    assert combined["mcp"]["POST /orders"]["annotations"] == {"readOnlyHint": False, "destructiveHint": True}
    assert combined["webmcp"]["GET /"] == {"annotations": {"readOnlyHint": True, "consequentialHint": False}}
    assert combined["webmcp"]["POST /orders"]["annotations"]["consequentialHint"]
    assert json.dumps(combined["jev"]) == (
        '{"mode": "off", "model": null, "sent": 0, "answered": 0, "failed": 0, "changed": 0, '
        '"tokens": {"input": 0, "output": 0}}'
    )
    assert json.dumps(combined["rwxlite"]) == (
        '{"mode": "off", "model": null, "reason": "engine mechanical", '
        '"sent": 0, "raised": 0, "lowered": 0, "kept": 0, "undecided": 0}'
    )


def test_the_sidecar(tmp_path):
    _, sidecar, _ = written(SHOP, tmp_path)
    assert list(sidecar) == [
        "vendor",
        "servers",
        "counts",
        "rows",
        "review",
        "destructiveSuggestions",
        "collisions",
    ]
    assert json.dumps(sidecar["counts"]) == (
        '{"rows": 5, "byLetter": {"r": 2, "w": 1, "x": 2}, '
        '"byMarker": {"tight": 1, "loose": 1, "settled": 3}, '
        '"byEvidence": {"floor": 3, "list": 2, "jev": 0, "rwxlite": 0}}'
    )
    assert json.dumps(sidecar["rows"][1]) == (
        '{"key": "api.shop.test.id", "method": "DELETE", "path": "/pets/{id}", "letter": "x", '
        '"marker": "settled", "evidence": "floor", "destructive": true}'
    )
    assert sidecar["review"] == sidecar["rows"][2:4]
    assert sidecar["destructiveSuggestions"]["rows"] == [sidecar["rows"][1]]
    assert sidecar["collisions"] == [
        {
            "key": "api.shop.test.id",
            "existing": {"method": "GET", "path": "/pets/{id}", "letter": "r"},
            "incoming": {"method": "DELETE", "path": "/pets/{id}", "letter": "x"},
            "keptLetter": "x",
        }
    ]
    assert (
        matcher_from([sidecar]).match("POST", "https://api.shop.test/v1/pets").key == "api.shop.test.addPet"
    )


def test_the_copy_gains_only_x_rwx_even_where_yaml_shares_an_operation(tmp_path):
    source = tmp_path / "shop.yaml"
    source.write_text(
        "openapi: 3.2.0\ninfo: {title: Café, x-limit: .inf, x-big: 9007199254740993}\n"
        "paths:\n  /a:\n    get: &shared {x-rwx: stale}\n    DELETE: *shared\n    put: 7\n"
        "    additionalOperations: {Query: {}, LINK: {}}\n",
        encoding="utf-8",
    )
    result = write_map(load_spec(source), tmp_path, Labeller("mechanical"), vendor="shop")
    text = result.files[2].read_text(encoding="utf-8")
    copy = json.loads(text)
    assert text == json.dumps(copy, indent=2, ensure_ascii=False) + "\n"
    assert copy["info"] == {"title": "Café", "x-limit": None, "x-big": 9007199254740993}
    reads = {"x-rwx": {"class": "r", "destructive": False, "evidence": "floor", "review": "settled"}}
    assert copy["paths"]["/a"] == {
        "get": reads,
        "DELETE": {"x-rwx": {"class": "x", "destructive": True, "evidence": "floor", "review": "settled"}},
        "put": 7,
        "additionalOperations": {"Query": reads, "LINK": {}},
    }
    counts = result.sidecar["counts"]
    assert (counts["rows"], counts["openapiNonFinite"], counts["openapiBigIntegers"]) == (3, 1, 1)


def test_servers_and_templates(tmp_path):
    variables = {"region": {"enum": ["de", "us"]}, "v": {"default": "v2"}, "tenant": {}}
    urls = [
        "HTTPS://Api.Shop.test:443",
        "https://api.shop.test/",
        "/relative",
        "https://{region}.shop.test/{v}",
        "https://{tenant}.{region}.com",
        "https://not a host",
    ]
    raw = SHOP | {"servers": [{"url": url, "variables": variables} for url in urls]}
    _, sidecar, _ = written(raw, tmp_path, vendor="v.test")
    assert sidecar["servers"] == [
        "https://api.shop.test/",
        "https://v.test/relative",
        "https://de.shop.test/v2",
        "https://tenant.de.com/",
    ]
    assert sidecar["serverTemplates"] == ["https://{region}.shop.test/v2"]


def test_swagger_names_the_vendor_and_the_server(tmp_path):
    raw = {
        "swagger": "2.0",
        "host": "Old.test:81",
        "basePath": "/b",
        "schemes": ["http"],
        "paths": SHOP["paths"],
    }
    _, sidecar, _ = written(raw, tmp_path)
    assert (sidecar["vendor"], sidecar["servers"]) == ("old.test", ["http://Old.test:81/b"])


def test_for_a_url_the_vendor_is_the_host_that_was_typed(tmp_path):
    assert written(SHOP, tmp_path, "https://Docs.test:8443/a.json")[0]["vendor"] == "docs.test"


@pytest.mark.parametrize(
    ("raw", "vendor", "cause"),
    [
        (api(), None, "no operations"),
        (SHOP | {"servers": [{"url": "/v1"}]}, None, "--vendor"),
        *((SHOP, vendor, "file name") for vendor in ("", " a", "..", "../a", "a\\b", "a\n", "a\u202eb")),
        (SHOP, "a" * 300, "too long"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, raw, vendor, cause):
    with pytest.raises(RwxError, match=cause):
        written(raw, tmp_path, vendor=vendor)
    assert contents(tmp_path) == {}


def test_one_existing_file_stops_all_unless_forced(tmp_path):
    (tmp_path / NAMES[2]).write_text("mine")
    with pytest.raises(RwxError, match="--force"):
        written(SHOP, tmp_path)
    assert contents(tmp_path) == {NAMES[2]: "mine"}
    assert written(SHOP, tmp_path, force=True)[2]["info"]["title"] == "Shop"
    assert sorted(contents(tmp_path)) == sorted(NAMES)


def test_the_document_itself_is_never_replaced(tmp_path):
    source = tmp_path / NAMES[2]
    source.write_text(json.dumps(SHOP))
    with pytest.raises(RwxError, match="document itself"):
        write_map(load_spec(source), tmp_path, Labeller("mechanical"), force=True)
    assert contents(tmp_path) == {NAMES[2]: json.dumps(SHOP)}


def test_a_failure_on_the_last_file_brings_the_old_ones_back(tmp_path, monkeypatch):
    before = {NAMES[0]: "first", NAMES[2]: "last"}
    for name, text in before.items():
        (tmp_path / name).write_text(text)
    replace = Path.replace

    def failing(self, target):
        if self.name.startswith("new") and target.name == NAMES[2]:
            raise OSError(28, "No space left on device")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(RwxError, match="No space left"):
        written(SHOP, tmp_path, force=True)
    assert contents(tmp_path) == before
