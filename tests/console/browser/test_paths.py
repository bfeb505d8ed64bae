"""The main paths in Chromium. axe-core checks each page."""

import re

from playwright.sync_api import expect

from bnwsite.signin.passwords import set_password
from tests.console.browser.steps import check_accessibility, paste, press
from tests.rest_tools.oauth.issuer import CLIENT_SECRET, Issuer, oauth_document
from tests.support import eventually
from tests.support.shop import ASK, DOCUMENT, KEY, Agent, payment, share_shop

PHONE = {"width": 360, "height": 740}


def test_from_a_pasted_document_to_a_result(node, tab, upstream):
    check_accessibility(tab)
    paste(tab, DOCUMENT)
    tab.get_by_label("Search").fill("ITEM rename")
    expect(tab.locator("tbody tr:visible")).to_have_text([re.compile("PUT /items")])
    tab.get_by_label("Search").fill("")
    tab.get_by_label("Letter", exact=True).select_option("r")
    tab.get_by_label("Select all").check()
    tab.get_by_label("Letter", exact=True).select_option("")
    tab.get_by_label("Tag").select_option("money")
    tab.get_by_text("Send a payment").click()
    expect(tab.get_by_text("2 selected, 1 of them not shown")).to_be_visible()
    check_accessibility(tab)
    press(tab, "Continue")

    tab.get_by_label("Server", exact=True).fill(upstream.url)
    tab.get_by_label("Bearer token").check()
    tab.get_by_label("Secret", exact=True).fill(KEY)
    tab.get_by_role("radio", name=re.compile("^Ask me")).check()
    press(tab, "Share 2 tools")
    expect(tab.get_by_label("Let these operations change data")).to_be_focused()
    check_accessibility(tab)
    tab.get_by_label("Let these operations change data").check()
    press(tab, "Share 2 tools")
    expect(tab.get_by_text("This loosens the terms")).to_be_visible()
    check_accessibility(tab)
    press(tab, "Confirm")
    expect(tab.get_by_text("Shared 2 tools")).to_be_visible()
    check_accessibility(tab)

    tab.get_by_role("link", name="Connect an agent").click()
    tab.get_by_label("Name").fill("buyer")
    press(tab, "Create its token")
    press(tab, "Confirm")
    agent = node.api(tab.locator("#token").inner_text())
    tab.get_by_role("link", name="Done").click()
    expect(tab).to_have_title("Dashboard · BNW")
    tab.evaluate("window.sameLoad = true")
    agent.post("/invocations", json={"capability": "shop_sendPayment", "input": payment()}).raise_for_status()
    expect(tab.locator("#waiting")).to_have_text("1")
    expect(tab).to_have_title("(1) Dashboard · BNW")
    assert tab.evaluate("window.sameLoad")
    check_accessibility(tab)

    tab.get_by_role("link", name="Open the queue").click()
    check_accessibility(tab)
    tab.get_by_role("button", name="Run").dblclick()
    tab.get_by_role("link", name="Completed").click()
    expect(tab.locator("#output")).to_contain_text('"path": "/payments"')
    check_accessibility(tab)
    assert [seen.headers["authorization"] for seen in upstream.seen] == [f"Bearer {KEY}"]


def test_declining_and_responding_with_a_file_on_a_phone_in_the_dark(node, tab, upstream):
    tab.set_viewport_size(PHONE)
    tab.emulate_media(color_scheme="dark")
    shop, agent = share_shop(node, upstream, *ASK), Agent(node)
    declined, answered = (agent.submit(shop.pay, payment(amount, "x" * 200)) for amount in (1, 2))
    tab.goto(f"/invocations/{declined['id']}/")
    check_accessibility(tab)
    tab.get_by_label("Reason for declining").fill("Not this month")
    press(tab, "Decline")
    assert agent.result(declined)["error"] == {"code": "declined", "message": "Not this month"}

    tab.get_by_role("link", name="Next request").click()
    tab.get_by_role("link", name="Respond by hand").click()
    tab.get_by_label("Upload a file").check()
    upload = {"name": "answer.json", "mimeType": "application/json", "buffer": b"paid in cash"}
    tab.get_by_label("File", exact=True).set_input_files(upload)
    press(tab, "Sign and send")
    expect(tab.get_by_role("alert")).to_contain_text("JSON")
    check_accessibility(tab)
    tab.locator("[name=file_type]").select_option("text/plain")  # The file is still chosen.
    press(tab, "Sign and send")
    expect(tab.locator("#output")).to_contain_text("paid in cash")
    assert (agent.result(answered)["output"], upstream.seen) == ("paid in cash", [])

    tab.get_by_label("Menu").click()
    tab.get_by_role("navigation").get_by_role("link", name="Settings").click()
    check_accessibility(tab)
    for url in ("/invocations/", "/audit/", "/secrets/", "/contacts/", f"/apis/{shop.name}/letters/"):
        tab.goto(url)
        check_accessibility(tab)


def test_oauth_sign_in(node, tab, upstream):
    issuer = upstream.answer = Issuer()
    paste(tab, oauth_document())
    tab.get_by_label("GET /notes").check()
    press(tab, "Continue")
    tab.get_by_label("Server", exact=True).fill(upstream.url)
    tab.get_by_label("Client id").fill("client")
    tab.get_by_label("Secret", exact=True).fill(CLIENT_SECRET)
    press(tab, "Share 1 tool")
    press(tab, "Confirm")
    tab.get_by_role("link", name="Sign in", exact=True).click()
    check_accessibility(tab)
    press(tab, "Sign in at the issuer")
    expect(tab.get_by_text("Signed in to notes.")).to_be_visible()
    assert issuer.asked[0]["redirect_uri"] == f"{node.env['BNW_PUBLIC_URL']}/oauth/callback"
    tab.get_by_role("link", name="notes_list").click()
    press(tab, "Try it")
    expect(tab.locator("#output")).to_contain_text('"status": 200')


def test_the_two_confirmations(node, tab, upstream):
    shop = share_shop(node, upstream, *ASK)

    def terms():
        [policy] = node.bnw("provider", "list", shop.pay)["capabilities"]
        return policy["mode"], policy["access"]

    tab.goto(f"/tools/{shop.pay}/")
    check_accessibility(tab)
    for choice, consequence, before in [
        ("Auto", "with your credentials (x: cannot be undone)", ("ask", "account")),
        ("Anyone", "by anyone who reaches this node", ("auto", "account")),
    ]:
        tab.get_by_role("radio", name=choice).check()
        press(tab, "Save terms")
        expect(tab.get_by_text(consequence)).to_be_visible()
        assert terms() == before
        press(tab, "Confirm")
        expect(tab.get_by_text("Saved the terms")).to_be_visible()
    assert terms() == ("auto", "anyone")


def test_from_a_notification_through_sign_in_to_run(node, stranger, upstream):
    shop, agent = share_shop(node, upstream, *ASK), Agent(node)
    set_password("a long way round")
    node.bnw("provider", "notify", f"{upstream.url}/hook")
    asked = agent.submit(shop.pay, payment())
    link = eventually(lambda: upstream.seen)[0].json["text"].split()[-1]
    node.bnw("provider", "notify", "--off")

    stranger.set_viewport_size(PHONE)
    stranger.goto(link)
    check_accessibility(stranger)
    stranger.get_by_label("Password").fill("a long way round")
    press(stranger, "Sign in")
    press(stranger, "Run")
    expect(stranger.locator("#state")).to_have_text("Completed")
    assert agent.result(asked)["output"]["status"] == 200
    assert {(each["secure"], each["httpOnly"]) for each in stranger.context.cookies()} == {(True, True)}
