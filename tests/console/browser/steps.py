"""What a person does on a page."""

import json

from axe_playwright_python.sync_playwright import Axe


def wait_out_the_hold(tab):
    """Buttons that decide ignore presses for a moment. This ends that moment, to save the suite's time."""
    tab.evaluate("document.getAnimations().forEach((each) => each.finish())")


def press(tab, label):
    button = tab.get_by_role("main").get_by_role("button", name=label, exact=True)
    button.wait_for()
    wait_out_the_hold(tab)
    button.click()


def check_accessibility(tab):
    tab.wait_for_load_state()
    wait_out_the_hold(tab)
    # Preloading fetches the style sheets again, for rules that are off by default.
    found = Axe().run(tab, options={"resultTypes": ["violations"], "preload": 0}).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == [], tab.url
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth"), tab.url


def paste(tab, document):
    tab.goto("/provide/rest/")
    tab.get_by_role("radio", name="Paste").check()
    tab.get_by_label("The document", exact=True).fill(json.dumps(document))
    press(tab, "Read the document")
    tab.wait_for_url("/provide/rest/*/")
