"""Nothing loosens, starts or is lost in the console without being shown."""

import copy
import re

from playwright.sync_api import expect

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.services.secrets import secret_value
from tests.autopilot.doors.mcp.client import share
from tests.console.browser.steps import check_accessibility, paste, press
from tests.support.shop import ASK, AUTO, DOCUMENT, KEY, Agent, payment, share_shop, unique
from tests.support.upstream import Upstream


def shows(tab, words):
    expect(tab.get_by_role("main")).to_contain_text(words)


def tools(node, name, *fields):
    apis = {api["name"]: api for api in node.bnw("rest", "list")["apis"]}
    return [tuple(tool[field] for field in fields) for tool in apis[name]["capabilities"]]


def add_or_change(tab, name, only=None):
    tab.goto(f"/apis/{name}/")
    tab.get_by_role("link", name="Add or change").click()
    shows(tab, f"Shared as {name}")
    if only:
        tab.get_by_label("Select all").uncheck()
        tab.get_by_label(only).check()
    press(tab, "Continue")


def own_document(**changes):
    document = copy.deepcopy(DOCUMENT) | changes
    document["info"]["title"] = unique("Till ")
    document["paths"] = {
        f"/{document['info']['title'][5:]}{path}": item for path, item in document["paths"].items()
    }
    return document


def test_a_confirmation_names_the_calls_that_would_start_and_goes_stale(node, tab, upstream):
    shop, agent = share_shop(node, upstream, "--mode", "auto"), Agent(node)
    first = agent.submit(shop.pay, payment(1))
    tab.goto(f"/tools/{shop.pay}/")
    tab.get_by_role("radio", name="My agents and devices").check()
    press(tab, "Save terms")
    shows(tab, f"1 waiting call would start {first['id'][:12]}")
    check_accessibility(tab)

    second = agent.submit(shop.pay, payment(2))
    press(tab, "Confirm")
    shows(tab, "2 waiting calls would start")
    assert upstream.seen == []
    press(tab, "Confirm")
    assert [agent.result(each)["state"] for each in (first, second)] == ["completed"] * 2


def test_a_tab_left_open_changes_only_what_was_edited_in_it(node, tab, upstream):
    shop = share_shop(node, upstream, *AUTO, "--max-total-per-hour", 9, "--expires-after", 99)
    other = tab.context.new_page()
    for each in (tab, other):
        each.goto(f"/tools/{shop.pay}/")
    other.get_by_role("radio", name="Manual").check()
    other.get_by_role("radio", name="Only those I grant").check()
    press(other, "Save terms")
    shows(other, "Saved the terms")

    tab.get_by_text("9 an hour in all").click()
    tab.get_by_label("Timeout").fill("0")
    tab.get_by_text("9 an hour in all").click()
    press(tab, "Save terms")
    expect(tab.get_by_label("Timeout")).to_be_visible()
    tab.get_by_label("Timeout").fill("5")
    tab.get_by_label("Calls an hour, in all").fill("")
    tab.get_by_label("Requests expire after").fill("")
    press(tab, "Save terms")
    press(tab, "Confirm")
    shows(tab, "Saved the terms")
    fields = ("mode", "access", "timeout", "max_total_per_hour", "expires_after")
    assert tools(node, shop.name, *fields)[2] == ("manual", "grants", 5, None, None)

    node.bnw("provider", "policy", shop.pay, "--mode", "auto")
    tab.get_by_role("radio", name=re.compile("^Ask me")).check()
    press(tab, "Save terms")
    shows(tab, "was changed elsewhere")


def test_a_bar_is_confirmed_and_granting_again_remembers_to_ask(node, tab, upstream):
    shop, agent = share_shop(node, upstream, "--mode", "auto"), Agent(node)
    node.bnw("provider", "grant", shop.pay, agent.name, "--ask")
    node.bnw("provider", "grant", shop.read, agent.name)
    waiting = agent.submit(shop.pay, payment())
    tab.goto(f"/apis/{shop.name}/grants/")
    tab.get_by_role("listitem").filter(has_text=shop.pay).get_by_role("button", name="Revoke").click()
    shows(tab, "1 waiting call would end")
    press(tab, "Bar")
    tab.wait_for_url(f"/apis/{shop.name}/grants/")
    assert [each["error"]["code"] for each in (agent.get(waiting), agent.submit(shop.pay, payment()))] == [
        "barred"
    ] * 2
    assert agent.call(shop.read, {"id": "1"})["state"] == "completed"

    press(tab, "Grant…")
    expect(tab.get_by_label("Always ask me")).to_be_checked()
    press(tab, "Grant")
    press(tab, "Confirm")
    shows(tab, "Always asks")
    assert len(upstream.seen) == 1


def test_an_agents_page_tells_what_it_can_call_and_replaces_its_token_once(node, tab, upstream):
    shop, agent = share_shop(node, upstream, "--auto-up-to", "r", "--access", "account"), Agent(node)
    tab.goto(f"/agents/{agent.id}/")
    card = tab.locator("form", has_text=shop.read)
    expect(card.get_by_role("listitem")).to_have_text(
        [re.compile("audience.*unasked", re.S), *[re.compile("Asks you")] * 2]
    )
    check_accessibility(tab)
    card.get_by_label(shop.read).check()
    card.get_by_role("button", name="Only these").click()
    press(tab, "Grant")
    expect(card.get_by_role("listitem")).to_have_text(
        [re.compile("Granted by you"), *[re.compile("Barred")] * 2]
    )

    press(tab, "Replace token")
    shows(tab, "stops working")
    press(tab, "Replace token")
    token = tab.locator("#token").inner_text()
    tab.reload()
    shows(tab, "was done already")
    assert node.api(token).get("/tools").status_code == 200


def test_a_contact_becomes_a_device_only_once_confirmed(node, tab, upstream):
    share_shop(node, upstream, *AUTO)
    card = sign_card(Keys.generate(), unique("studio")).envelope
    node.bnw("contact", "add", card)
    tab.goto("/devices/")
    tab.get_by_label("Its address or its card").fill(card)
    press(tab, "Add device")
    shows(tab, re.compile("was a contact, and becomes a device.*gains tools that run unasked"))
    assert node.bnw("device", "list")["devices"] == []


def test_a_model_is_not_replaced_by_its_name_and_its_settings_can_be_unset(node, tab, upstream):
    name = unique("llm")
    node.bnw("provider", "secret", "set", f"{name}_KEY", stdin=KEY)
    node.bnw(
        "provider", "add-model", name, "--url", upstream.url, "--model", "a", "--secret-env", f"{name}_KEY"
    )
    tab.goto("/provide/model/")
    for label, text in {"Address": upstream.url, "Name": name, "Model": "b"}.items():
        tab.get_by_label(label, exact=True).fill(text)
    press(tab, "Share the model")
    shows(tab, "is connected already")

    tab.goto(f"/tools/{name}_chat/")
    tab.get_by_role("link", name="Correct it").click()
    tab.get_by_label("The secret's name").fill("")
    tab.get_by_label("Letter", exact=True).select_option("w")
    press(tab, "Share the model")
    check_accessibility(tab)
    press(tab, "Confirm")
    shows(tab, "Shared 1 tool")
    [tool] = node.bnw("provider", "list", name)["capabilities"]
    assert (tool["mode"], tool["secrets"], tool["letter"]) == ("manual", [], "w")
    tab.goto(f"/tools/{name}_chat/")
    press(tab, "Try it")
    shows(tab, "Waits for you")


def test_a_second_connection_has_a_key_of_its_own_and_a_refused_one_stores_none(node, tab, upstream):
    shop, name = share_shop(node, upstream, *AUTO), unique("second")
    secrets = node.bnw("provider", "secret", "list")
    with Upstream() as other:
        add_or_change(tab, shop.name)
        for label, text in {"Name": name, "Server": other.url, "Secret": "second-key"}.items():
            tab.get_by_label(label, exact=True).fill(text)
        tab.get_by_text("More settings").click()
        tab.get_by_label("Fixed headers").fill("Host=a")
        press(tab, "Share 3 tools")
        shows(tab, "belongs to the connection")
        tab.get_by_label("Fixed headers").fill("")
        press(tab, "Share 3 tools")
        shows(tab, "This loosens the terms")
        assert node.bnw("provider", "secret", "list") == secrets
        press(tab, "Confirm")
        shows(tab, "Shared 3 tools")
        for each in (shop.name, name):
            node.bnw("rest", "call", f"{each}_getItem", "-", stdin={"id": "1"})
    keys = [[seen.headers["authorization"] for seen in each.seen] for each in (upstream, other)]
    assert keys == [[f"Bearer {KEY}"], ["Bearer second-key"]]


def test_changing_a_connection_keeps_the_terms_unsets_what_is_emptied_and_shows_a_split(node, tab, upstream):
    shop = share_shop(node, upstream, *ASK, "--auth-prefix", "Token", "--allow-private-network")
    node.bnw("provider", "policy", shop.read, "--mode", "auto", "--access", "contacts")
    before = tools(node, shop.name, "mode", "access", "revision")
    add_or_change(tab, shop.name)
    tab.get_by_label("Secret", exact=True).fill("new-key")
    press(tab, "Share 3 tools")
    shows(tab, "Shared 3 tools")
    assert (tools(node, shop.name, "mode", "access", "revision"), secret_value(shop.secret)) == (
        before,
        "new-key",
    )

    add_or_change(tab, shop.name)
    tab.get_by_label("Prefix of the token").fill("")
    tab.get_by_label("on my own network").uncheck()
    tab.get_by_role("link", name="Change", exact=True).click()
    press(tab, "Continue")
    press(tab, "Share 3 tools")
    shows(tab, re.compile("auth-prefix: Token → unset.*allow-private-network: yes → no", re.S))
    press(tab, "Confirm")
    shows(tab, "Shared 3 tools")
    node.bnw("rest", "call", shop.read, "-", stdin={"id": "1"})
    assert upstream.seen[0].headers["authorization"] == "Bearer new-key"

    add_or_change(tab, shop.name, only="POST /payments")
    tab.get_by_label("Server", exact=True).fill("http://localhost:1")
    press(tab, "Share 1 tool")
    shows(tab, f"stays on the server {upstream.url}")
    press(tab, "Confirm")
    shows(tab, f"http://localhost:1 (1 tool) {upstream.url} (2 tools)")


def test_calls_go_where_a_new_version_was_shown_to_lead_whatever_its_title(node, tab, upstream):
    document, name = own_document(servers=[{"url": f"{upstream.url}/api"}]), unique("books")
    paste(tab, document)
    tab.get_by_label(re.compile("^GET ")).check()
    press(tab, "Continue")
    tab.get_by_label("Name", exact=True).fill(name)
    press(tab, "Share 1 tool")
    press(tab, "Confirm")
    shows(tab, "Shared 1 tool")

    document["servers"][0]["url"] += "/v2"
    document["paths"]["/new"] = {"get": {}}
    paste(tab, document)
    tab.get_by_role("link", name="See what changed").click()
    shows(tab, re.compile("servers are now.*/api/v2.*1 new operation", re.S))
    press(tab, "Move the tools to this version")
    press(tab, "Confirm")
    shows(tab, "Shared 1 tool")
    assert node.bnw("rest", "call", f"{name}_getItem", "-", stdin={"id": "1"})["body"]["path"].startswith(
        "/api/v2/"
    )

    document["info"]["title"] += " v2"
    paste(tab, document)
    tab.get_by_role("link", name="See what changed").click()
    press(tab, "Move the tools to this version")
    shows(tab, document["info"]["title"])


def test_letters_stay_picked_across_pages_and_a_looser_one_is_confirmed(node, tab, upstream):
    paths = {f"/things{number:02}": {"delete": {"operationId": f"drop{number:02}"}} for number in range(26)}
    name = share(node, upstream, paths, "--mode", "ask")
    tab.goto(f"/apis/{name}/letters/")
    tab.get_by_label("Make r").first.check()
    press(tab, "Next")
    shows(tab, "1 picked on others")
    tab.get_by_label("Keep x").check()
    press(tab, "Save letters")
    shows(tab, re.compile("This loosens the terms.*letter: x → r", re.S))
    press(tab, "Confirm")
    shows(tab, "Saved 2 letters")


def test_a_set_up_is_exported_and_applied(node, tab, upstream, tmp_path):
    shop = share_shop(node, upstream, *AUTO)
    tab.goto("/settings/setup/")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Export").click()
    download.value.save_as(tmp_path / "setup.zip")
    node.bnw("provider", "remove", shop.pay)
    tab.get_by_label("Set-up", exact=True).set_input_files(tmp_path / "setup.zip")
    press(tab, "Show the plan")
    shows(tab, f"{shop.pay} is shared")
    check_accessibility(tab)
    press(tab, "Apply it")
    shows(tab, "Applied the set-up")
    assert tools(node, shop.name, "mode") == [("auto",)] * 3
