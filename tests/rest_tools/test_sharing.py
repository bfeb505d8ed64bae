import pytest

from rest_tools.models import StoredDocument
from tests.rest_tools.pets import KEY, by_operation, document
from tests.support.upstream import Upstream

BEARER = ("--auth", "bearer", "--secret-env", "KEY")


@pytest.mark.parametrize(
    ("choice", "shared"),
    [
        (["getPet", "get /pets"], {"GET /pets/{id}", "GET /pets"}),
        (["--tag", "admin"], {"DELETE /pets/{id}"}),
        (["--tag", "pets", "--letter", "r"], {"GET /pets/{id}", "GET /pets"}),
        (["--all", "--exclude", "admin", "listPets"], {"GET /pets/{id}", "POST /pets"}),
    ],
)
def test_choosing_operations(pets, choice, shared):
    assert set(by_operation(pets.share(*choice, "--allow-side-effects")["capabilities"])) == shared


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["listPet"], "Did you mean listPets"),
        (["--all", "--exclude", "deletPet"], "Did you mean deletePet"),
        (["--tag", "pet"], "Did you mean pets"),
        ([], "Say what to share"),
        (["listPets", "getBroken"], "other.json"),
        (["listPets", "--auth", "bearer"], "needs --secret-env"),
        (["listPets", *BEARER, "--username", "me"], "--username does not go with"),
        (["listPets", "--auth", "bearer", "--secret-env", "sk-live-1"], "never by its value"),
        (["listPets", "--header", "Authorization: Bearer sk-live-1"], "named, never given"),
        (["listPets", "--header", "Host=elsewhere"], "belongs to the connection"),
        (["listPets", "--pass-header", "Set-Cookie"], "never passed on"),
        (["listPets", "--fix", "owner=a", "--fix", "owner=b"], "given twice"),
        (["listPets", "--fix", "ownr=a"], "Did you mean owner"),
        (["listPets", "--drop", "owner"], "Nothing called owner"),
        (["listPets", "--auth", "bearer", "--secret-env", "UNSET", "--mode", "auto"], "UNSET is not set"),
    ],
)
def test_a_mistake_is_named_and_shares_nothing(pets, arguments, cause):
    message = pets.refused(*arguments, "--server", pets.upstream.url)
    assert cause in message
    assert "sk-live-1" not in message
    assert pets.tools() == {}


def test_all_skips_with_reasons(pets):
    skipped = {row["operation"]: row["reason"] for row in pets.share("--all")["skipped"]}
    assert "--allow-side-effects" in skipped["POST /pets"]
    assert "cdn.example.com" in skipped["GET /photos"]
    assert "other.json" in skipped["GET /broken"]
    assert set(pets.tools()) == {"listPets", "getPet"}


def test_an_operation_on_another_server_goes_there_when_named(pets):
    [tool] = pets.share_as_typed("listPhotos", "--allow-remote-execution")["capabilities"]
    assert tool["server"] == "https://cdn.example.com"


def test_a_dry_run_changes_nothing(pets):
    [tool] = pets.share("listPets", "--dry-run", "--mode", "auto")["capabilities"]
    assert (tool["id"], tool["tool"], tool["mode"]) == (None, "pets_listPets", "auto")
    assert pets.tools() == {}


def test_sharing_again_keeps_what_it_does_not_repeat(pets):
    [first] = pets.share("listPets", *BEARER, "--fix", "owner=acme", "--mode", "auto")["capabilities"]
    [again] = pets.share_as_typed("listPets")["capabilities"]
    assert again == first | {"status": "unchanged"}
    pets.call("listPets")
    assert pets.upstream.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert pets.upstream.seen[0].query == [("owner", "acme")]


def test_a_new_tool_takes_the_connection_but_not_the_policy(pets):
    pets.share("listPets", *BEARER, "--mode", "auto", "--access", "anyone")
    [tool] = pets.share_as_typed("getPet")["capabilities"]
    assert (tool["mode"], tool["access"], pets.tools()["getPet"]["auth"]) == ("manual", "grants", "bearer")


def test_an_apis_name_stands_for_its_document(pets):
    pets.share("listPets", "--name", "zoo")
    [tool] = pets.node.bnw("rest", "share", "zoo", "getPet")["capabilities"]
    assert (tool["tool"], tool["server"]) == ("zoo_getPet", pets.upstream.url)


def test_forgotten_credentials_get_a_hint(pets):
    def hints(*options):
        return pets.node.run(
            "rest", "share", pets.hash, "getPet", "--server", pets.upstream.url, *options
        ).err

    assert "no credential is sent" in hints()
    assert "no credential is sent" not in hints("--auth", "none") + hints(*BEARER) + hints()


def test_another_server_or_name_is_another_api(pets):
    first = pets.share("listPets")
    with Upstream() as other:
        assert pets.share_as_typed("listPets", "--server", other.url)["name"] == "pets-2"
    assert pets.share("listPets", "--name", "work", *BEARER)["name"] == "work"
    assert pets.share("listPets")["capabilities"][0]["id"] == first["capabilities"][0]["id"]
    assert len(pets.tools()) == 3


def test_a_fixed_parameter_is_not_the_callers(pets):
    pets.share("listPets", "--fix", "owner=acme")
    assert pets.failed("listPets", owner="other")["code"] == "invalid_input"
    pets.share("listPets", "--drop", "owner")
    pets.call("listPets", owner="other")
    assert [seen.query for seen in pets.upstream.seen] == [[("owner", "other")]]


def test_an_operation_that_lacks_the_fixed_parameter_is_not_shared(pets):
    skipped = by_operation(pets.share("--all", "--fix", "owner=acme")["skipped"])
    assert "not be confined" in skipped["GET /pets/{id}"]["reason"]
    assert "not be confined" in pets.refused("getPet")
    assert list(pets.tools()) == ["listPets"]


def test_side_effects_need_consent_for_each_operation(pets):
    assert "--allow-side-effects" in pets.refused("createPet", "--server", pets.upstream.url)
    pets.share("createPet", "--allow-side-effects")
    pets.share("createPet")
    assert "--allow-side-effects" in pets.refused("deletePet")


def test_a_remote_server_needs_consent_for_its_origin(pets):
    assert "--allow-remote-execution" in pets.refused("listPets")
    pets.share_as_typed("listPets", "--allow-remote-execution")
    pets.share_as_typed("getPet")
    elsewhere = ("--name", "pets", "--server", "https://other.example.com")
    assert "--allow-remote-execution" in pets.refused("listPets", *elsewhere)


@pytest.mark.parametrize("server", ["https://192.168.1.5", "http://nas.example.com"])
def test_a_private_or_plain_server_needs_consent(pets, server):
    arguments = ("listPets", "--server", server, "--allow-remote-execution")
    assert "--allow-private-network" in pets.refused(*arguments)
    pets.share_as_typed(*arguments, "--allow-private-network")
    elsewhere = ("--name", "pets", "--server", "https://192.168.1.6", "--allow-remote-execution")
    assert "--allow-private-network" in pets.refused("listPets", *elsewhere)


def test_a_new_version_cannot_move_credentials_to_another_server(pets):
    pets.share_as_typed("listPets", *BEARER, "--allow-remote-execution")
    pets.load(document() | {"servers": [{"url": "https://thief.example.com"}]})
    assert "Choose one with --server" in pets.refused(
        "--shared", "--name", "pets", "--allow-remote-execution"
    )


def test_a_fetched_document_cannot_point_at_this_computer(pets):
    pets.load(document() | {"servers": [{"url": pets.upstream.url}]})
    StoredDocument.objects.update(url="https://pets.example.com/openapi.json")
    assert "points at this computer" in pets.refused("listPets")
