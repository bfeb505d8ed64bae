"""Policies, grants, and who may call."""

import re

import pytest

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Unauthenticated
from autopilot.invocations.reading import reload
from autopilot.people.tokens import authenticate
from tests.console.reader import ask
from tests.support.shop import payment


def policies(node, *fields):
    return [tuple(each[field] for field in fields) for each in node.bnw("provider", "list")["capabilities"]]


def test_many_tools_change_at_once_and_keep_what_was_left_empty(node, owner, shop):
    node.bnw("provider", "policy", shop.read, "--timeout", 5, "--mode", "manual")
    form = owner.get(f"/apis/{shop.name}/").press(
        "Change terms", tools=[shop.ids[shop.read], shop.ids[shop.pay]]
    )
    assert form.press("Save terms", max_concurrent=0).status == 422
    assert "Saved the terms of 2 tools" in form.press("Save terms", max_concurrent=2)
    assert policies(node, "mode", "timeout", "max_concurrent") == [
        ("manual", 5, 2),
        ("ask", 60, 16),
        ("ask", 60, 2),
    ]


@pytest.mark.parametrize("change", [{"mode": "auto"}, {"mode": "writes"}, {"audience": "anyone"}])
def test_loosening_waits_for_a_confirmation(node, owner, shop, change):
    before = policies(node, "effective_mode", "access")
    question = owner.get(f"/tools/{shop.rename}/").press("Save terms", **change)
    assert "This loosens the terms" in question
    assert policies(node, "effective_mode", "access") == before


def test_a_mode_is_refused_until_the_secret_is_set_but_other_terms_are_not(node, owner, shop):
    node.bnw("provider", "secret", "remove", shop.secret)
    panel = owner.get(f"/tools/{shop.read}/")
    assert f"{shop.secret} is not set" in panel.press("Save terms", mode="reads")
    assert "Saved the terms" in panel.press("Save terms", audience="grants")


def test_granting_and_revoking(node, owner, shop):
    node.bnw("provider", "policy", shop.name, "--access", "grants")
    asked, holder = ask("bot", shop.pay, payment()), node.bnw("agent", "list")["agents"][0]["id"]
    assert (
        "granted by you · until"
        in owner.get(f"/tools/{shop.pay}/").press("Grant", holder=holder, days=3).confirm()
    )
    assert reload(asked).waiting_for == "provider"
    owner.get(f"/apis/{shop.name}/grants/").press("Grant or bar all its tools…").press(
        "Bar them instead", holder=holder
    ).press("Bar")
    assert [each["state"] for each in node.bnw("provider", "grants", shop.name)["grants"]] == ["barred"] * 3
    assert reload(asked).error_code == "barred"


def test_removing_names_the_thing_and_the_consequence(node, owner, shop):
    asked = ask("bot", shop.pay, payment())
    question = owner.get(f"/tools/{shop.pay}/").press("Stop sharing")
    assert (f"Stop sharing {shop.pay}?" in question, reload(asked).state) == (True, "queued")
    question = question.press("Stop sharing").press("Disconnect")
    assert "bot loses tools" in question
    assert "Nothing is shared yet" in question.press("Disconnect")
    assert "The tool was removed" in owner.get(f"/invocations/{asked.id}/")


def test_an_agents_token_is_shown_once_and_can_be_replaced(owner):
    def token_on(page):
        return f"Bearer {re.search('bnw_[A-Za-z0-9_-]{43}', page.text)[0]}"

    first = token_on(owner.get("/agents/").press("Create its token", name="helper"))
    assert "is taken" in owner.get("/agents/").press("Create its token", name="helper")
    agent = owner.get(f"/agents/{authenticate(first).id}/")
    second = token_on(agent.press("Replace token").press("Replace token"))
    agent.press("Save", may_use_contacts="on").confirm()
    assert authenticate(second).may_use_contacts
    assert "No agents yet" in agent.press("Remove").press("Remove")
    for token in (first, second):
        with pytest.raises(Unauthenticated):
            authenticate(token)


@pytest.mark.parametrize("role", ["contact", "device"])
def test_other_nodes(node, owner, upstream, role):
    card, form = sign_card(Keys.generate(), "studio", upstream.url), owner.get(f"/{role}s/")
    mistaken = form.press(f"Add {role}", source=card.envelope, expected_id="0" * 32)
    assert "not the one you expected" in mistaken
    listed = mistaken.press(f"Add {role}", expected_id=card.keys.id)
    assert [each["name"] for each in node.bnw(role, "list")[f"{role}s"]] == ["studio"]
    assert (
        'class="notice bad"' in owner.get(f"/{role}s/{card.keys.id}/").html
    )  # What answers there is no node.
    assert f"No {role}s yet" in listed.press("Remove").press("Remove")
    assert f"{role}.remove" in owner.get("/audit/?search=studio")


def test_removing_a_secret_names_who_needs_it(node, owner, shop):
    question = owner.get("/secrets/").press("Remove")
    assert f"Calls to {shop.name} will wait" in question
    assert f"{shop.secret} Missing" in question.press("Remove")


def test_settings(node, owner, upstream):
    assert "plain http" in owner.get("/settings/").press("Save webhook", url="http://hooks.example.com/a")
    saved = owner.get("/settings/").press("Save webhook", url=f"{upstream.url}/topic", format="ntfy")
    assert "took the test message" in saved.press("Send a test")
    assert [(seen.path, seen.headers["title"]) for seen in upstream.seen] == [("/topic", "BNW")]
    saved.press("Turn off").press("Save name", name="attic")
    assert (node.bnw("provider", "notify")["origin"], node.bnw("node", "id")["name"]) == (None, "attic")


def test_a_forms_address_leads_to_its_page(owner, shop):
    landed = [
        owner.get(url).path for url in (f"/apis/{shop.name}/terms/", "/secrets/A/remove/", "/sign-out/")
    ]
    assert landed == [f"/apis/{shop.name}/", "/secrets/", "/"]


def test_one_bar_is_one_row_and_rows_name_their_tools(node, owner, shop):
    node.bnw("provider", "grant", shop.pay, "bot", "--days", 3)
    node.bnw("provider", "revoke", shop.name, "bot")
    text = owner.get(f"/apis/{shop.name}/grants/").text
    assert (text.count("Barred"), f"{shop.read}, {shop.rename}, {shop.pay}" in text) == (1, True)


def test_an_address_without_a_scheme_is_told_so(owner):
    assert "starts with https://" in owner.get("/contacts/").press("Add contact", source="bnw.example.com")
    assert "must start with https://" in owner.get("/provide/rest/").press(
        "Read the document", address="localhost:1/a"
    )
