from dataclasses import replace
from unittest import mock

import pytest

from rwx import label_document
from tests.rest_tools.pets import by_operation, document

UP_TO_W = ("--all", "--allow-side-effects", "--mode", "ask", "--auto-up-to", "w")


def version(number):
    source = document()
    source["info"]["version"] = str(number)
    return source


def load_with(pets, source, key, letter, marker):
    """Import as if the engine had given this verdict."""

    def label(parsed):
        verdicts = label_document(parsed, engine="mechanical")
        return verdicts | {key: replace(verdicts[key], letter=letter, marker=marker)}

    with mock.patch("rest_tools.documents.listing.label_document", label):
        return pets.load(source)


@pytest.fixture
def doubtful(pets):
    load_with(pets, version(2), "POST /pets", "w", "loose")
    pets.share(*UP_TO_W)
    return pets


def mode(pets, name):
    return pets.tools()[name]["effective_mode"]


def test_a_loose_letter_comes_first_and_earns_auto_once_confirmed(doubtful):
    first = doubtful.node.bnw("rest", "label", "pets")["operations"][0]
    assert (first["operation"], first["marker"], bool(first["reason"])) == ("POST /pets", "loose", True)
    assert [mode(doubtful, name) for name in ("listPets", "createPet", "deletePet")] == ["auto", "ask", "ask"]
    doubtful.node.bnw("rest", "label", "pets", "createPet", "--confirm")
    assert mode(doubtful, "createPet") == "auto"
    doubtful.node.bnw("rest", "label", "pets_createPet", "--set", "x")
    assert mode(doubtful, "createPet") == "ask"


def test_a_correction_lasts_while_the_operation_is_unchanged(doubtful):
    doubtful.node.bnw("rest", "label", "pets", "DELETE /pets/{id}", "--set", "w")
    newer = version(3)
    assert by_operation(doubtful.load(newer)["operations"])["DELETE /pets/{id}"]["letter"] == "w"
    doubtful.share("--shared")
    assert mode(doubtful, "deletePet") == "auto"

    newer["paths"]["/pets/{id}"]["delete"]["summary"] = "Delete a pet for good"
    doubtful.load(newer)
    doubtful.share("--shared")
    assert mode(doubtful, "deletePet") == "ask"


def test_a_correction_does_not_reach_another_api(doubtful):
    doubtful.node.bnw("rest", "label", "pets", "deletePet", "--set", "w")
    other = doubtful.load(document() | {"info": {"title": "Zoo"}})
    assert by_operation(other["operations"])["DELETE /pets/{id}"]["letter"] == "x"


@pytest.mark.parametrize("letter", ["r", "w"])
def test_a_later_engine_never_loosens_an_unchanged_operation(doubtful, letter):
    load_with(doubtful, version(3), "POST /pets", letter, "settled")
    doubtful.share("--shared")
    assert (doubtful.tools()["createPet"]["letter"], mode(doubtful, "createPet")) == ("w", "ask")


def test_a_letter_adds_the_need_for_consent_and_never_lifts_it(pets):
    pets.share("listPets")
    pets.node.bnw("rest", "label", pets.hash, "createPet", "--set", "r")
    pets.node.bnw("rest", "label", pets.hash, "listPets", "getPet", "--set", "x")
    assert "--allow-side-effects" in pets.refused("createPet")
    assert "--allow-side-effects" in pets.refused("getPet")
    assert "--allow-side-effects" in pets.failed("listPets")["message"]
    pets.share("listPets", "--allow-side-effects")
    assert pets.call("listPets")["status"] == 200


def test_a_tighter_letter_outlasts_a_changed_operation_and_a_new_title(pets):
    pets.share(*UP_TO_W)
    pets.node.bnw("rest", "label", "pets", "listPets", "--set", "x")
    pets.node.bnw("invoke", "call", "pets_listPets")
    newer = document() | {"info": {"title": "Pets API v2"}}
    newer["paths"]["/pets"]["get"]["summary"] += "."
    pets.load(newer)
    assert pets.share("--shared", "--name", "pets")["starts"] == []
    assert (pets.tools()["listPets"]["letter"], mode(pets, "listPets")) == ("x", "ask")


def test_a_looser_letter_stays_with_its_service(pets):
    for name in ("pets", "staging"):
        pets.share(*UP_TO_W, "--name", name)
    pets.node.bnw("rest", "label", "staging", "deletePet", "--set", "r")
    for name in ("pets", "later"):
        pets.share(*UP_TO_W, "--name", name)
    assert [mode(pets, name) for name in ("staging_deletePet", "deletePet", "later_deletePet")] == [
        "auto",
        "ask",
        "ask",
    ]
