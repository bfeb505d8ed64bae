import json
from pathlib import Path

import pytest

from tests.rwx.support import api, page, static_site
from tests.support.node import Node

SHOP = api("GET /pets listPets", "POST /pets createPet", "DELETE /pets/{id} deletePet")
SIDECAR = "api.shop.test.rwxmap.review.json"


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A node whose home does not exist, in a folder that holds only shop.json."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("RWXMAP_JEV_KEY", raising=False)
    Path("shop.json").write_text(json.dumps(SHOP))
    return Node(tmp_path / "home")


def test_map_then_match_needs_no_home(node):
    answer = node.bnw("rwx", "map", "shop.json", "-o", "out/new")
    assert [row["letter"] for row in answer["operations"]] == ["r", "w", "x"]
    assert (answer["rwxlite"]["mode"], answer["rwxlite"]["pass"], answer["rwxlite"]["sent"]) == ("on", "a", 2)
    assert sorted(answer["files"]) == sorted(map(str, Path("out/new").iterdir()))
    assert node.bnw("rwx", "match", "delete", "https://api.shop.test/v1/pets/7", f"out/new/{SIDECAR}") == {
        "key": "api.shop.test.deletePet",
        "letter": "x",
        "marker": "settled",
        "source": "spec",
        "tie": False,
    }
    assert not node.home.exists()


def test_the_table_gives_reasons_and_what_was_left_out(node, monkeypatch):
    monkeypatch.setenv("RWXMAP_JEV_KEY", "hush")
    document = SHOP | {"webhooks": {"ping": {}}, "paths": SHOP["paths"] | {"/far": {"$ref": "far.json"}}}
    ran = node.run("rwx", "map", "-", "--engine", "mechanical", stdin=document)
    for expected in (
        "1 r, 1 w, 1 x",
        '"pet" in the path',
        "webhooks",
        "Not read: /far",
        "nothing was sent",
    ):
        assert expected in ran.out
    assert "hush" not in ran.out + ran.err


def test_rwxmaps_spelling_of_the_model_flags(node):
    flags = ("--engine", "rwxlite", "--confidence", "0", "--model", "small")
    block = node.bnw("rwx", "map", "shop.json", *flags)["rwxlite"]
    assert (block["pass"], block["confidence"], block["sent"]) == ("b", 0, 3)


def test_a_bare_address_is_discovered(node):
    with static_site({"/": page(link="</shop>; rel=service-desc"), "/shop": page(SHOP)}) as server:
        answer = node.bnw("rwx", "map", server.url, "--engine", "mechanical")
    assert (answer["vendor"], answer["source"]) == ("127.0.0.1", f"{server.url}/shop")


def test_jev_is_asked_through_the_guarded_client(node, monkeypatch):
    with static_site({"/": page({"model": "jev-1", "answers": {"changes": {"noul": 0.9}}})}) as server:
        monkeypatch.setenv("RWXMAP_JEV_KEY", "hush")
        monkeypatch.setenv("RWXMAP_JEV_URL", server.url)
        answer = node.bnw("rwx", "map", "shop.json", "--engine", "jev")
    assert answer["operations"][0]["jev"] == {"p": 0.9, "model": "jev-1"}
    assert [seen.headers["user-agent"] for seen in server.seen] == ["bnw"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.json", "no file missing.json"),
        ("shop.json --engine best", "no engine"),
        ("shop.json --engine jev", "RWXMAP_JEV_KEY"),
        ("shop.json --confidence 90", "only to the model"),
        ("shop.json --engine model --confidence 0.9", "whole number"),
        ("shop.json --engine model --confidence 100", "0 to 99"),
        ("shop.json --model large", "only be small"),
        ("shop.json --model small --engine mechanical", "does not go with"),
        ("shop.json --vendor ../up", "file name"),
        ("shop.json -o shop.json", "Cannot write"),
    ],
)
def test_a_refusal_exits_1_and_writes_nothing(node, arguments, cause):
    ran = node.run("rwx", "map", *arguments.split(), "--json")
    assert ran.code == 1
    assert cause in json.loads(ran.out)["error"]["message"]
    assert list(Path().iterdir()) == [Path("shop.json")]


def test_a_second_run_needs_force(node):
    command = ("rwx", "map", "shop.json", "--engine", "mechanical")
    first = node.bnw(*command)
    assert node.refused(*command)["code"] == "conflict"
    assert node.bnw(*command, "--force") == first


def test_match_names_the_file_that_is_no_sidecar(node):
    error = node.refused("rwx", "match", "GET", "https://api.shop.test/", "shop.json")
    assert (error["code"], error["message"].split()[0]) == ("bad_sidecar", "shop.json")


def test_map_reads_every_file_of_a_split_document(node):
    Path("far.json").write_text(json.dumps({"get": {"operationId": "getFar"}}))
    Path("split.json").write_text(json.dumps(SHOP | {"paths": {"/far": {"$ref": "far.json"}}}))
    assert [row["letter"] for row in node.bnw("rwx", "map", "split.json")["operations"]] == ["r"]
