"""Deciding in Chromium, at desktop and phone size."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.browser.steps import check_accessibility, wait_out_the_hold
from tests.console.reader import ask
from tests.support import eventually
from tests.support.notes import Notes, note
from tests.support.shop import AUTO, unique

SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 390, "height": 720}}


@pytest.fixture(params=SIZES)
def sized(tab, request):
    tab.set_viewport_size(SIZES[request.param])
    return tab


@pytest.fixture
def notes(node, upstream):
    return Notes(node, upstream)


@pytest.fixture
def bot(node):
    return node.bnw("agent", "add", unique("bot"))["name"]


def row_of(tab, invocation):
    return tab.locator(f"#request-{invocation.id}")


def refresh(tab):
    """Without waiting two seconds for the page's own poll."""
    with tab.expect_response(lambda answer: "seen=" in answer.url and answer.status == 200):
        tab.evaluate("htmx.trigger(document.body, 'tick')")


def centre(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_a_repeated_tap_runs_nothing_unread(sized, notes, bot, upstream):
    asked = ask(bot, notes.delete, note(1))
    posts = []
    sized.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    # The hold's clock moves only by the steps below, so a slow machine cannot stretch the time between taps.
    devtools = sized.context.new_cdp_session(sized)
    devtools.send("Animation.enable")
    devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
    tap = sized.touchscreen.tap if sized.viewport_size == SIZES["phone"] else sized.mouse.click
    for link, url in (("Open the queue", "/queue/"), (notes.delete, f"/invocations/{asked.id}/")):
        sized.goto(url)
        run = sized.get_by_role("button", name="Run")
        run.scroll_into_view_if_needed()
        spot, scrolled = centre(run), sized.evaluate("scrollY")
        sized.goto("/")
        sized.get_by_role("link", name=link).first.click()
        sized.wait_for_url(url, wait_until="domcontentloaded")
        sized.evaluate("(y) => scrollTo(0, y)", scrolled)
        for _ in range(4):  # For longer than one hold lasts, and than a browser counts them as one gesture.
            sized.wait_for_timeout(330)
            sized.evaluate("document.getAnimations().forEach((each) => (each.currentTime += 330))")
            tap(*spot)
        assert (posts, upstream.seen) == ([], [])

    devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
    sized.wait_for_function("() => document.getAnimations().length === 0")
    upstream.answer = lambda _seen: (500, {})
    tap(*spot)
    expect(sized.locator("#state .bad")).to_have_text("API error 500")


def test_a_refresh_keeps_the_focus_the_place_and_what_was_typed(node, sized, notes, bot):
    node.bnw("provider", "policy", notes.get, *AUTO)
    asked = [ask(bot, notes.delete, note(number)) for number in range(25)]
    sized.goto("/queue/")
    row = row_of(sized, asked[20])
    row.get_by_role("checkbox").check()
    row.locator("summary").click()
    row.get_by_label("Reason for declining").fill("Not this one")
    run = row.get_by_role("button", name="Run")
    run.focus()
    place = run.bounding_box()["y"]
    sized.evaluate("window.drops = 0; addEventListener('focusout', () => drops++)")

    node.bnw("provider", "decline", asked[0].id, asked[19].id)
    ask(bot, notes.get, note(1))
    newcomer = ask(bot, notes.delete, note(99))
    refresh(sized)

    expect(row_of(sized, newcomer).get_by_role("checkbox")).not_to_be_checked()
    expect(row_of(sized, asked[19])).to_have_count(0)
    expect(run).to_be_focused()
    assert (sized.evaluate("drops"), run.bounding_box()["y"]) == (0, pytest.approx(place, abs=2))
    expect(row.get_by_role("checkbox")).to_be_checked()
    wait_out_the_hold(sized)
    row.get_by_label("Reason for declining").press("Enter")
    expect(row).to_contain_text("Declined")
    assert node.bnw("invoke", "show", asked[20].id)["error"]["message"] == "Not this one"


def test_thirty_requests_are_cleared_in_ten_presses(node, sized, notes, bot, upstream):
    other = node.bnw("agent", "add", unique("other"))["name"]
    wanted = [ask(bot, notes.delete, note(number)) for number in range(24)]
    unwanted = [ask(other, notes.put, note(number, title="spam")) for number in range(6)]
    sized.goto("/queue/")
    check_accessibility(sized)
    presses = []

    def press(target):
        wait_out_the_hold(sized)
        presses.append(target.click())

    press(sized.get_by_label(f"Tick all of {bot}'s"))
    run = sized.locator("#ticked [data-key=r]")
    expect(run).to_have_text(re.compile(r"Read \d+ more"))  # They do not fit on one screen.
    while "Read" in (label := run.inner_text()):
        assert upstream.seen == []
        press(run)
        expect(run).not_to_have_text(label)
    expect(run).to_have_text("Run 24")
    press(run)
    expect(row_of(sized, wanted[-1])).to_contain_text("Completed")
    press(sized.get_by_label(f"Tick all of {other}'s"))
    press(sized.get_by_label("Reason for declining the ticked"))
    sized.keyboard.type("No more of these")
    press(sized.get_by_role("button", name="Decline 6"))

    expect(sized.get_by_text("Nothing waits for you.")).to_be_visible()
    assert len(presses) <= 10
    eventually(lambda: len(upstream.seen) == 24)
    assert {each.path for each in upstream.seen} == {f"/books/work/notes/{number}" for number in range(24)}
    assert {node.bnw("invoke", "show", each.id)["error"]["message"] for each in unwanted} == {
        "No more of these"
    }


def test_keys_and_what_is_there_now(node, tab, notes, bot, upstream):
    upstream.answer = lambda _seen: (200, {"title": "Old title"})
    first, second, third = (ask(bot, notes.patch, note(number, title="New title")) for number in range(3))
    tab.goto("/queue/")
    wait_out_the_hold(tab)
    tab.keyboard.type("jo")
    row_of(tab, first).get_by_role("button", name="Show what is there now").click()
    expect(tab.locator(".changes td")).to_have_text(['title "Old title"', 'title "New title"'])
    check_accessibility(tab)
    wait_out_the_hold(tab)
    tab.keyboard.press("r")
    expect(row_of(tab, first)).to_contain_text("Completed")
    expect(tab.locator(".changes")).to_be_visible()
    tab.keyboard.type("jjk")
    expect(row_of(tab, second)).to_be_focused()

    # What has moved is held, and what was ticked under one revision is not ticked under the next.
    tab.keyboard.press("x")
    node.bnw("rest", "label", notes.patch, "--set", "x")
    refresh(tab)
    expect(row_of(tab, second).get_by_role("checkbox")).not_to_be_checked()
    tab.keyboard.press("r")
    wait_out_the_hold(tab)
    tab.keyboard.press("d")
    expect(row_of(tab, second)).to_contain_text("Declined")
    assert [each.method for each in upstream.seen] == ["GET", "PATCH"]
    assert [each["id"] for each in node.bnw("provider", "queue")["invocations"]] == [third.id]


def test_the_console_is_a_web_app_that_holds_the_links_of_notifications(node, tab):
    manifest = tab.context.new_cdp_session(tab).send("Page.getAppManifest")
    assert (manifest["errors"], manifest["manifest"]["display"]) == ([], "kStandalone")
    assert manifest["manifest"]["scope"] == f"{node.env['BNW_PUBLIC_URL']}/"
    assert [tab.request.get(icon["url"]).status for icon in manifest["manifest"]["icons"]] == [200, 200]
