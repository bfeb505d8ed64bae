"""From a document to tools, and looking after an API."""

import copy
import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from autopilot.services.secrets import secret_value
from tests.rest_tools.oauth.issuer import CLIENT_SECRET, PASSWORD, Issuer, Notes, browse
from tests.support.shop import DOCUMENT, KEY

KEYED = DOCUMENT | {
    "servers": [{"url": "https://shop.example.com/v1"}],
    "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "access_key"}}},
}


def operations(owner, document=KEYED):
    return owner.get("/provide/rest/").press("Read the document", source="paste", text=json.dumps(document))


def tools(node):
    return {
        each["operation"]: each for api in node.bnw("rest", "list")["apis"] for each in api["capabilities"]
    }


def test_each_way_to_give_a_document_leads_to_its_operations(owner, upstream):
    upstream.answer = lambda _seen: (200, DOCUMENT)
    form = owner.get("/provide/rest/")
    fetched = form.press("Read the document", address=f"{upstream.url}/openapi.json")
    upload = SimpleUploadedFile("shop.json", json.dumps(DOCUMENT).encode())
    assert "which of its 3 operations" in fetched
    assert form.press("Read the document", source="file", file=upload).path == fetched.path
    assert (
        form.press("Read the document", source="known", hash=fetched.path.split("/")[3][:6]).path
        == fetched.path
    )
    assert operations(owner, DOCUMENT).path == fetched.path


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"openapi": "3.1.0",\n "paths": ]', "line 2"), ("# " + "é" * 32_768, "up to 64 KiB")],
    ids=["broken", "large"],
)
def test_a_bad_paste_is_kept_with_its_cause(node, owner, text, cause):
    mistaken = owner.get("/provide/rest/").press("Read the document", source="paste", text=text)
    assert (mistaken.status, cause in mistaken, text in html.unescape(mistaken.html)) == (422, True, True)
    assert node.bnw("rest", "list")["documents"] == []


def test_the_three_marks_have_reasons(owner):
    large = {"name": "q", "in": "query", "schema": {"enum": [f"value-{n}" for n in range(1500)]}}
    foreign = {"$ref": "other.json#/parameter"}
    paths = {"/large": {"get": {"parameters": [large]}}, "/foreign": {"get": {"parameters": [foreign]}}}
    listed = operations(owner, DOCUMENT | {"paths": DOCUMENT["paths"] | paths})
    assert re.search(
        "Changes data .+Schema too large for agents Over .+Cannot be shared .*other.json", listed.text
    )
    assert "Choose at least one" in listed.press("Continue")


def test_consents_come_first_and_a_mistake_keeps_all_but_the_secret(node, owner):
    form = operations(owner).press("Continue", operations=["0", "2"])
    mistaken = form.press("Share 2 tools", name="till", secret=KEY, mode="auto", audience="anyone")
    for words in ("https://shop.example.com is off this", "choose only reads"):
        assert words in mistaken
    assert (KEY in mistaken.html, tools(node), node.bnw("provider", "secret", "list")["secrets"]) == (
        False,
        {},
        [],
    )

    agreed = {
        "allow_remote_execution": "on",
        "allow_side_effects": "on",
        "mode": "reads",
        "audience": "account",
    }
    assert "Shared 2 tools" in mistaken.press("Share 2 tools", secret=KEY, **agreed).confirm(secret=KEY)
    shared = tools(node)
    assert [(each["tool"], each["effective_mode"], each["server"]) for each in shared.values()] == [
        ("till_getItem", "auto", "https://shop.example.com/v1"),
        ("till_sendPayment", "ask", "https://shop.example.com/v1"),
    ]
    assert "A key in the query access_key" in owner.get("/tools/till_getItem/")
    assert secret_value("TILL_SECRET") == KEY


def test_a_key_typed_as_its_name_is_not_shown_again(owner):
    mistaken = operations(owner).press("Continue", operations="0").press("Share 1 tool", secret_name=KEY)
    assert ("never by its value" in mistaken, KEY in mistaken.html) == (True, False)
    assert KEY not in owner.get("/secrets/").press("Store it", name=KEY, value="x").html


def test_a_secret_of_another_api_is_never_replaced(node, owner):
    node.bnw("provider", "secret", "set", "SHOP_SECRET", stdin=KEY)
    form = operations(owner).press("Continue", operations="0")
    assert "is set already" in form.press(
        "Share 1 tool", secret="b", secret_name="SHOP_SECRET", allow_remote_execution="on"
    )
    form.press("Share 1 tool", secret="b", allow_remote_execution="on").confirm(secret="b")
    assert [secret_value(name) for name in ("SHOP_SECRET", "SHOP_SECRET_2")] == [KEY, "b"]


def test_sharing_again_starts_from_what_is_there(node, owner, shop, upstream):
    address = re.search(r'href="([^"]+)">Add or change', owner.get(f"/apis/{shop.name}/").html)[1]
    form = owner.get(address).press("Continue", operations="0")
    assert "Host belongs to the connection" in form.press("Share 1 tool", secret="new-key", headers="Host=a")
    assert secret_value(shop.secret) == KEY
    form.press("Share 1 tool", headers="X-Version = 2").confirm()
    node.bnw("rest", "call", shop.read, "-", stdin={"id": "1"})
    assert upstream.seen[0].headers.items() >= {"x-version": "2", "authorization": f"Bearer {KEY}"}.items()
    assert tools(node)["GET /items/{id}"]["effective_mode"] == "ask"


def test_only_picked_letters_are_confirmed(node, owner, shop):
    review = owner.get(f"/apis/{shop.name}/letters/")
    assert "Pick a letter for each" in review.press("Save letters")
    saved = review.press("Save letters", **{f"letter-{shop.rename}": "x", f"letter-{shop.read}": "r"})
    assert "Saved 2 letters" in saved
    assert {each["tool"]: (each["letter"], each["confirmed"]) for each in tools(node).values()} == {
        shop.read: ("r", True),
        shop.rename: ("x", True),
        shop.pay: ("x", False),
    }


def test_a_new_version_shows_its_changes_before_the_tools_move(node, owner, shop):
    newer = copy.deepcopy(DOCUMENT)
    del newer["paths"]["/items/{id}"]["put"]
    newer["paths"]["/payments"]["post"]["parameters"] = [{"name": "currency", "in": "query", "schema": {}}]
    assert "See what changed" in operations(owner, newer)
    changes = owner.get(f"/apis/{shop.name}/document/")
    assert re.search(f"{shop.rename} .*Gone {shop.pay} .*currency.* Changed", changes.text)
    assert "currency" not in owner.get(f"/tools/{shop.pay}/")
    changes.press("Move the tools to this version")
    assert "currency" in owner.get(f"/tools/{shop.pay}/")


def test_oauth_by_pasting_the_address_back(node, owner, upstream):
    notes = Notes(node, upstream)
    assert f"{notes.name} needs a sign-in" in owner.get("/")
    shown = owner.get(f"/apis/{notes.name}/sign-in/").press(
        "Show the sign-in address", redirect_uri="http://127.0.0.1:1/fixed"
    )
    ended_at = browse(html.unescape(re.search('id="sign-in-address">([^<]+)', shown.html)[1]))
    assert ended_at.startswith("http://127.0.0.1:1/fixed?")
    assert "has no code and state" in shown.press("Finish signing in", address="http://127.0.0.1:1/fixed")
    assert f"Signed in to {notes.name}" in shown.press("Finish signing in", address=ended_at)
    assert (notes.call()["status"], "needs a sign-in" in owner.get("/")) == (200, False)
    assert "no sign-in under way" in owner.get(f"/oauth/callback?{ended_at.partition('?')[2]}")


def test_oauth_as_a_client(node, owner, upstream):
    notes = Notes(node, upstream, "--oauth-flow", "client-credentials")
    assert "Signed in to" in owner.get(f"/apis/{notes.name}/sign-in/").press("Get a token now")
    assert len(notes.issuer.access_tokens) == 1


def test_unrelated_apps_with_a_stock_title_are_not_versions(node, owner, upstream):
    def app(*paths):
        return {
            "openapi": "3.1.0",
            "info": {"title": "FastAPI"},
            "paths": {each: {"get": {}} for each in ("/api/health", *paths)},
        }

    stored = node.bnw("rest", "import", "-", stdin=app("/books"))["hash"]
    node.bnw("rest", "share", stored, "--all", "--server", upstream.url)
    assert node.bnw("rest", "import", "-", stdin=app("/cars"))["shared_tools"] == []
    other = operations(owner, app("/cars"))
    assert "another version" not in other
    assert "This changes" not in other.press("Continue", operations="0")
    assert "another version" in operations(owner, app("/books") | {"x-new": 1})


def test_a_chosen_server_is_said_to_stay_until_the_documents_is_chosen(node, owner, shop, upstream):
    operations(owner, DOCUMENT | {"servers": [{"url": f"{upstream.url}/v2"}]})
    changes = owner.get(f"/apis/{shop.name}/document/")
    assert f"stay with the one that you chose, {upstream.url}" in changes
    changes.press(f"Move them, and call {upstream.url}/v2").confirm()
    assert {each["server"] for each in tools(node).values()} == {f"{upstream.url}/v2"}


def test_a_document_can_be_deleted_unless_it_is_shared(node, owner, shop):
    for document, told in ((DOCUMENT, "is shared from this document"), (KEYED, "Deleted the document")):
        assert told in operations(owner, document).press("Delete this document").press("Delete")
    assert len(node.bnw("rest", "list")["documents"]) == 1


def test_a_failed_sign_in_returns_to_its_page(node, owner, upstream):
    notes = Notes(node, upstream)
    shown = owner.get(f"/apis/{notes.name}/sign-in/").press("Show the sign-in address")
    back = owner.get(f"/oauth/callback?error=access_denied&{re.search('state=[^&]+', shown.text)[0]}")
    assert (back.path, "access_denied" in back) == (f"/apis/{notes.name}/sign-in/", True)


def test_a_login_takes_the_typed_secret(node, owner, upstream):
    upstream.answer = lambda _seen: (200, {"token": "token-5c1e77"})
    form = operations(owner, DOCUMENT).press("Continue", operations="0")
    typed = {"server": upstream.url, "auth": "login", "login": "POST /login", "secret": KEY}

    assert "such as password=" in form.press("Share 1 tool", **typed)
    form.press("Share 1 tool", **typed, login_fields="user=ann", login_secrets="pw=").confirm(secret=KEY)

    assert "Signed in to shop" in owner.get("/apis/shop/sign-in/").press("Get a token now")
    assert upstream.seen[0].json == {"user": "ann", "pw": KEY}


def test_the_password_flow_with_an_endpoint_by_hand(node, owner, upstream):
    issuer = upstream.answer = Issuer()
    client = {"client_id": "client", "secret": CLIENT_SECRET, "token_url": f"{upstream.url}/oauth/token"}
    form = operations(owner, DOCUMENT).press("Continue", operations="0")

    form.press(
        "Share 1 tool", server=upstream.url, auth="oauth", username="ann", password=PASSWORD, **client
    ).confirm(secret=CLIENT_SECRET, password=PASSWORD)

    assert node.bnw("rest", "call", "shop_getItem", "-", stdin={"id": "1"})["status"] == 200
    assert [each["grant_type"] for each in issuer.asked] == ["password"]


def test_the_letters_that_fit_a_filter_are_confirmed_together(node, owner, shop):
    asked = owner.get(f"/apis/{shop.name}/letters/?with_letter=w").press("Confirm all 1")
    assert not any(each["confirmed"] for each in tools(node).values())
    assert "Saved 1 letter" in asked.press("Confirm")
    assert [each["tool"] for each in tools(node).values() if each["confirmed"]] == [shop.rename]
