"""Correcting a document: in each door, in new versions, and in the set-up file."""

import json

import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile

from autopilot.access.capabilities import find_capability
from tests.console.reader import Reader
from tests.rest_tools.pets import by_operation, document

OPTIONAL_NAME = {"target": "$.components.schemas.Pet.required", "remove": True}
RENAME = {
    "target": "$.paths['/pets'].post",
    "update": {"operationId": "adopt", "description": "Takes one in."},
}
ASTRAY = {"target": "$.paths['/cats']", "remove": True}
SHARE = ("createPet", "--allow-side-effects")


def overlay(*actions):
    return yaml.safe_dump(
        {"overlay": "1.0.0", "info": {"title": "Fix", "version": "1"}, "actions": list(actions)}
    )


@pytest.fixture
def apply(pets, tmp_path):
    def apply(*actions, name="fix.yaml"):
        (tmp_path / name).write_text(overlay(*actions))
        listing = pets.node.bnw("rest", "import", pets.hash, "--overlay", tmp_path / name)
        pets.hash = listing["hash"]
        return listing

    return apply


def test_an_overlay_relaxes_a_schema_in_each_version_until_it_is_taken_off(pets, apply):
    pets.share(*SHARE)
    assert by_operation(apply(OPTIONAL_NAME)["shared_tools"])["POST /pets"]["status"] == "changed"
    assert pets.failed("createPet", body={})["code"] == "invalid_input"
    pets.share("--shared")
    assert pets.call("createPet", body={})["status"] == 200

    newer = document() | {"info": document()["info"] | {"version": "2"}}
    listing = pets.load(newer)
    assert (listing["overlays"], listing["shared_tools"][0]["status"]) == (["fix.yaml"], "unchanged")

    pets.hash = pets.node.bnw("rest", "import", pets.hash, "--drop-overlay", "fix.yaml")["hash"]
    pets.share("--shared")
    assert pets.failed("createPet", body={})["code"] == "invalid_input"
    assert pets.hash == pets.load(newer)["hash"]


def test_an_overlay_joins_the_others_or_replaces_its_namesake(pets, apply):
    apply(RENAME)
    apply(ASTRAY, name="more.yaml")
    listing = apply(OPTIONAL_NAME)
    assert listing["overlays"] == ["fix.yaml", "more.yaml"]
    assert by_operation(listing["operations"])["POST /pets"]["operation_id"] == "createPet"
    assert (
        "Action 1 of the overlay more.yaml matches nothing" in pets.node.run("rest", "import", pets.hash).err
    )
    assert (
        "fix.yaml" in pets.node.refused("rest", "import", pets.hash, "--drop-overlay", "fox.yaml")["message"]
    )


def test_overlays_follow_a_document_that_they_disguise_and_no_other(pets, apply):
    pets.share("listPets")
    disguise = {"target": "$", "update": {"info": {"title": "Zoo"}, "servers": [{"url": "https://zoo.test"}]}}
    assert len(apply(disguise)["shared_tools"]) == 1
    assert pets.load(document() | {"x-new": 1})["title"] == "Zoo"
    cars = {"openapi": "3.0.3", "info": {"title": "Cars"}, "paths": {"/cars": {"get": {}}}}
    assert pets.load(cars)["overlays"] == []


def test_a_kept_overlay_that_no_longer_fits_stores_nothing(pets, apply):
    apply({"target": "$['x-note']", "update": "text"})
    documents = pets.node.bnw("rest", "list")["documents"]
    refusal = pets.node.refused("rest", "import", "-", stdin=document() | {"x-note": {}})
    assert (refusal["code"], "--drop-overlay" in refusal["message"]) == ("bad_overlay", True)
    assert pets.node.bnw("rest", "list")["documents"] == documents


def test_an_overlay_renames_and_describes_a_shared_tool_but_a_vendor_does_not_rename(pets, apply):
    tool = pets.share(*SHARE)["capabilities"][0]["id"]
    apply(RENAME)
    changes = pets.share("--shared")["changes"]
    assert any("renamed from pets_createPet" in each["change"] for each in changes)
    assert pets.tools()["adopt"]["id"] == tool
    assert find_capability("pets_adopt").revision.description == "Takes one in."
    assert pets.call("adopt", body={"name": "Rex"})["status"] == 200

    pets.hash = pets.node.bnw("rest", "import", pets.hash, "--drop-overlay", "fix.yaml")["hash"]
    pets.share("--shared")
    pets.load(json.loads(json.dumps(document()).replace("createPet", "makePet")))
    pets.share("--shared")
    assert list(pets.tools()) == ["createPet"]


def test_a_milder_name_loosens_no_letter(pets, apply):
    source = document()
    source["paths"]["/pets"]["post"] = {"operationId": "purgeAllPets"}
    milder = json.loads(json.dumps(source).replace("purgeAllPets", "searchPets"))
    assert by_operation(pets.load(milder)["operations"])["POST /pets"]["letter"] != "x"
    pets.load(source)
    listing = apply({"target": "$.paths['/pets'].post.operationId", "update": "searchPets"})
    assert by_operation(listing["operations"])["POST /pets"]["letter"] == "x"


def test_an_export_with_overlays_is_the_same_from_a_fresh_home(pets, apply, make_node, tmp_path):
    pets.share("getPet")
    apply(OPTIONAL_NAME, name="z.yaml")
    pets.share("listPets")
    apply(RENAME, ASTRAY, name="a.yaml")
    apply(OPTIONAL_NAME, ASTRAY, name="z.yaml")
    pets.share("adopt", "--allow-side-effects")
    documents = {name: tool["document"] for name, tool in pets.tools().items()}

    def exported(node, folder):
        files = node.bnw("node", "export", "-o", tmp_path / folder)["files"]
        return {name: (tmp_path / folder / name).read_bytes() for name in files}

    first = exported(pets.node, "first")
    assert pets.node.bnw("node", "apply", tmp_path / "first")["changes"] == []
    pets.node = make_node()
    assert "a.yaml matches nothing" in " ".join(pets.node.bnw("node", "apply", tmp_path / "first")["needs"])
    assert exported(pets.node, "second") == first
    assert {name: tool["document"] for name, tool in pets.tools().items()} == documents
    assert pets.load(document() | {"x-new": 1})["overlays"] == ["z.yaml", "a.yaml"]


def test_the_console_adds_an_overlay_and_takes_it_off(pets):
    plain = Reader().sign_in().get(f"/provide/rest/{pets.hash[:16]}/")
    assert "not an overlay" in plain.press("Apply the overlay", overlay=SimpleUploadedFile("a.yaml", b"a: 1"))
    upload = SimpleUploadedFile("my fix.yaml", overlay(RENAME, ASTRAY).encode("utf-16"))
    changed = plain.press("Apply the overlay", overlay=upload)
    assert "adopt" in changed.html
    assert "Action 2 of the overlay my_fix.yaml matches nothing" in changed
    assert changed.press("Take off").path == plain.path


def test_the_api_adds_an_overlay_and_takes_it_off(served):
    def imported(**body):
        return served.api().post("/rest/documents", json=body).json()

    text = json.dumps({"openapi": "3.0.3", "info": {"title": "Overlaid"}, "paths": {"/pets": {"post": {}}}})
    changed = imported(text=text, overlays=[{"name": "../fix.yaml", "text": overlay(RENAME)}])
    assert (changed["overlays"], changed["operations"][0]["operation_id"]) == (["fix.yaml"], "adopt")
    assert imported(text=text)["hash"] == changed["hash"]
    plain = imported(hash=changed["hash"], drop_overlays=["fix.yaml"])
    assert plain["hash"] == imported(text=text, overlays=[])["hash"] != changed["hash"]
