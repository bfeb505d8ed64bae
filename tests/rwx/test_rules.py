import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rwx import RwxError, classify, operations_from
from tests.rwx.support import api


def verdict(call, **text):
    method, path = call.split()
    return classify({"method": method, "path": path, **text})


@pytest.mark.parametrize(
    ("method", "letter", "marker"),
    [
        ("GET", "r", "settled"),
        ("head", "r", "settled"),
        ("OPTIONS", "r", "settled"),
        ("QUERY", "r", "settled"),
        ("PUT", "w", "loose"),
        ("PATCH", "w", "loose"),
        ("POST", "x", "tight"),
        ("DELETE", "x", "settled"),
        ("TRACE", "x", "settled"),
        ("PURGE", "x", "settled"),
    ],
)
def test_the_method_sets_the_floor(method, letter, marker):
    found = verdict(f"{method} /gizmos/{{id}}")
    assert (found.letter, found.marker, found.evidence) == (letter, marker, "floor")
    assert found.destructive == (method == "DELETE")
    assert method.upper() in found.reason


@pytest.mark.parametrize(
    ("call", "text", "letter", "word"),
    [
        ("GET /logout", {}, "x", "logout"),
        ("GET /sign-out", {"operationId": "get_sign_out"}, "x", "signout"),
        ("GET /s/{id}", {"operationId": "closeSession"}, "x", "close"),
        ("GET /t/{id}", {"summary": "Revokes a token"}, "x", "revoke"),
        ("GET /#Action=DeleteUser", {}, "x", "delete"),
        ("POST /#X-Amz-Target=Shop_2020.ListCarts", {}, "r", "list"),
        ("GET /alerts/{id}/mute", {}, "w", "mute"),
        ("PUT /teams/{id}/members/{user}", {}, "x", "member"),
        ("PUT /users/{id}/role", {}, "x", "role"),
        ("PATCH /webhooks/{id}/config", {}, "x", "webhook"),
        ("PUT /me", {"operationId": "setPassword"}, "x", "password"),
        ("PUT /orders/{id}/cancel", {}, "x", "cancel"),
        ("POST /issues/{id}/comments", {}, "w", "comment"),
        ("POST /pets", {"operationId": "createPet"}, "w", "pet"),
        ("POST /domains/{id}/aliases", {}, "w", "alias"),
        ("PUT /roles/{id}/projects/{project}", {}, "x", "role"),
        ("POST /pets/{id}", {"description": "This endpoint **updates** a pet."}, "w", "update"),
        ("POST /users/{id}/disable", {}, "w", "disable"),
        ("POST /tasks/{id}/removeTag", {}, "w", "tag"),
        ("POST /orders/search", {}, "r", "search"),
        ("POST /x", {"operationId": "Invoices_List"}, "r", "list"),
        ("POST /x", {"operationId": "getToken"}, "x", "token"),
        ("POST /orders", {"summary": "Create an order"}, "x", "order"),
        ("POST /v1/carts/{id}:pay", {}, "x", "pay"),
        ("POST /repos/{id}/deploy_keys", {}, "x", "key"),
    ],
)
def test_a_word_moves_the_letter_and_the_reason_names_it(call, text, letter, word):
    found = verdict(call, **text)
    assert (found.letter, found.evidence) == (letter, "list")
    assert f'"{word}"' in found.reason


@pytest.mark.parametrize(
    ("call", "text"),
    [
        ("GET /runs", {}),
        ("GET /export", {}),
        ("GET /deleted-items", {}),
        ("GET /vehicles-for-stop", {}),
        ("GET /reset", {"summary": "Get the time of the next reset"}),
        ("GET /tokens/{id}", {}),
    ],
)
def test_a_get_that_only_names_an_action_reads(call, text):
    assert verdict(call, **text).letter == "r"


def test_creating_an_unknown_thing_stays_x():
    found = verdict("POST /gizmos", operationId="createGizmo")
    assert (found.letter, found.marker, found.evidence) == ("x", "tight", "floor")


def test_the_tightest_verb_wins_when_name_and_summary_differ():
    assert verdict("POST /mail", operationId="listMail", summary="Send the mail").letter == "x"
    assert verdict("POST /pets", operationId="getPet", summary="Create a pet").letter == "w"


def test_only_removals_are_destructive():
    assert verdict("POST /cache/purge").destructive
    assert not verdict("POST /invoices/{id}/send").destructive


@pytest.mark.parametrize(
    ("description", "letter"),
    [
        ("Moves the page to the trash.", "w"),
        ("The page can be restored for 30 days.", "w"),
        ("Permanently deletes a page that was moved to the trash.", "x"),
        ("This is not a soft delete.", "x"),
    ],
)
def test_a_delete_is_w_only_where_the_text_promises_a_way_back(description, letter):
    found = verdict("DELETE /pages/{id}", description=description)
    assert (found.letter, found.destructive) == (letter, letter == "x")


def test_operations_of_a_parsed_document_are_classified_in_order():
    operations = operations_from(api("GET /pets", "POST /pets addPet", "DELETE /pets/{id}"))
    assert [classify(operation).letter for operation in operations] == ["r", "w", "x"]


def test_an_operation_without_a_path_is_refused():
    with pytest.raises(RwxError, match='"path"'):
        classify({"method": "GET"})


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["GET", "POST", "PUT", "DELETE"]),
    *[st.lists(st.sampled_from(["/", "{", "}", "_", " ", "by", "delete", "Get", "é", "all"])).map("".join)]
    * 3,
)
def test_any_text_gives_a_consistent_verdict(method, path, name, summary):
    found = classify({"method": method, "path": path, "operationId": name, "summary": summary})
    assert found.marker == "settled" or (found.marker == "tight") == (found.letter == "x")
    assert found.letter == "x" or not found.destructive
