import hashlib
import json
from unittest import mock

import pytest
import yaml

from autopilot.models import Grant
from tests.rest_tools.pets import SERVER, by_operation, document, parameter


def test_the_listing_has_letters_and_marks(node):
    source = document()
    huge = parameter("kind", "query") | {"schema": {"enum": [f"value-{n}" for n in range(2500)]}}
    source["paths"]["/pets"]["get"]["parameters"].append(huge)
    data = json.dumps(source).encode()

    listing = node.bnw("rest", "import", "-", stdin=data)

    assert (listing["hash"], listing["servers"]) == (hashlib.sha256(data).hexdigest(), [SERVER])
    assert listing["security_schemes"][0]["parameter"] == "X-Key"
    rows = by_operation(listing["operations"])
    marks = {key: (row["changes_data"], row["agent_sized"], row["shareable"]) for key, row in rows.items()}
    assert marks["GET /pets/{id}"] == (False, True, True)
    assert marks["DELETE /pets/{id}"] == (True, True, True)
    assert marks["GET /pets"] == (False, False, True)
    assert "other.json" in rows["GET /broken"]["reason"]
    assert (rows["GET /pets"]["letter"], rows["DELETE /pets/{id}"]["letter"]) == ("r", "x")
    assert node.bnw("rest", "import", listing["hash"][:8]) == listing
    text = node.run("rest", "import", listing["hash"]).out
    assert all(mark in text for mark in ("changes data", "schema too large for agents", "cannot be shared"))


def test_a_file_as_windows_saves_it_lists_the_same(pets, tmp_path):
    saved = tmp_path / "pets.txt"
    saved.write_bytes(yaml.safe_dump(document(), sort_keys=False).replace("\n", "\r\n").encode("utf-16"))
    assert pets.node.bnw("rest", "import", saved)["operations"] == pets.load(document())["operations"]


def test_a_document_is_labelled_once(pets):
    with mock.patch("rest_tools.documents.listing.label_document", side_effect=AssertionError):
        pets.load(document())
        assert pets.share("listPets")["capabilities"][0]["letter"] == "r"


@pytest.mark.parametrize(
    ("data", "cause"), [('{"openapi": "3.0.0",\n "paths": }', "line 2"), ("a: 1", "not an OpenAPI")]
)
def test_a_bad_file_stores_nothing(node, data, cause):
    assert cause in node.refused("rest", "import", "-", stdin=data)["message"]
    assert node.bnw("rest", "list") == {"apis": [], "documents": []}


def test_nul_characters_cost_only_the_path_that_holds_one(live, upstream):
    source = document() | {"info": {"title": "Nul\0"}}
    source["paths"]["/pets"]["get"] |= {"summary": "List\0", "tags": ["pets\0"]}
    source["paths"]["/odd\0"] = {"get": {}}
    listing = live.bnw("rest", "import", "-", stdin=source)
    assert [each["path"] for each in listing["unread_paths"]] == ["/odd"]
    shared = live.bnw("rest", "share", listing["hash"], "listPets", "--server", upstream.url)
    assert live.bnw("rest", "call", shared["capabilities"][0]["id"])["status"] == 200


def test_a_bare_address_is_enough_and_relative_servers_follow_it(node, upstream):
    source = document() | {"servers": [{"url": "/v2"}]}
    upstream.answer = lambda seen: (200, source) if seen.path in ("/openapi.json", "/v2/pets") else (404, {})

    listing = node.bnw("rest", "import", f"{upstream.url}/?token=hunter2")

    assert listing["servers"] == [f"{upstream.url}/v2"]
    assert "hunter2" not in json.dumps(listing)
    node.bnw("rest", "share", listing["hash"], "listPets")
    assert node.bnw("rest", "call", "pets_listPets")["status"] == 200


def test_an_import_goes_through_the_guard(node):
    with (
        mock.patch("socket.getaddrinfo", return_value=[(0, 0, 0, "", ("10.0.0.7", 0))]),
        mock.patch("socket.create_connection") as dial,
    ):
        for address in ("https://docs.example.com/openapi.json", "http://docs.example.com/openapi.json"):
            assert "--allow-private-network" in node.refused("rest", "import", address)["message"]
    dial.assert_not_called()


def test_a_new_version_is_compared_and_moved_over_by_sharing(pets):
    before = pets.share("--all", "--allow-side-effects", "--mode", "ask", "--max-per-hour", "7")
    agent = pets.node.bnw("agent", "add", "helper")["id"]
    pets.node.bnw("provider", "grant", "pets_createPet", agent)
    newer = document()
    newer["components"]["schemas"]["Pet"]["required"] = []
    del newer["paths"]["/pets/{id}"]["delete"]

    changes = by_operation(pets.load(newer)["shared_tools"])

    assert {key: change["status"] for key, change in changes.items()} == {
        "GET /pets": "unchanged",
        "GET /pets/{id}": "unchanged",
        "POST /pets": "changed",
        "DELETE /pets/{id}": "gone",
    }
    assert "name" in changes["POST /pets"]["changes"][0]
    assert pets.failed("createPet", body={})["code"] == "invalid_input"

    after = pets.share_as_typed("--shared")

    assert {each["id"] for each in after["capabilities"]} < {each["id"] for each in before["capabilities"]}
    assert list(by_operation(after["skipped"])) == ["DELETE /pets/{id}"]
    assert pets.call("createPet", body={})["status"] == 200
    assert (pets.tools()["createPet"]["mode"], pets.tools()["createPet"]["max_per_hour"]) == ("ask", 7)
    assert Grant.objects.get(holder=agent).revocation == ""


def test_a_version_is_known_by_more_than_its_title(pets):
    pets.share("listPets")
    assert len(pets.load(document() | {"info": {"title": "Pets API v2"}})["shared_tools"]) == 1
    namesake = document() | {"servers": [], "paths": {"/cars": document()["paths"]["/pets"]}}
    assert pets.load(namesake)["shared_tools"] == []


def test_a_document_in_use_is_not_removed(pets):
    pets.share("listPets", "getPet")
    assert pets.node.refused("rest", "remove", pets.hash)["code"] == "in_use"
    pets.node.bnw("rest", "remove", "pets_getPet")
    assert list(pets.tools()) == ["listPets"]
    pets.node.bnw("rest", "remove", "pets")
    pets.node.bnw("rest", "remove", pets.hash)
    assert pets.node.bnw("rest", "list") == {"apis": [], "documents": []}
