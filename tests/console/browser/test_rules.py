"""The manual's four examples, made without writing CEL."""

from playwright.sync_api import expect

from bnwsite.demo.notes import DOCUMENT
from tests.console.browser.steps import check_accessibility, press
from tests.console.browser.test_terms import shows
from tests.support.shop import Agent, unique


def share_demo(node, upstream):
    name, document = unique("demo"), node.bnw("rest", "import", "-", stdin=DOCUMENT)["hash"]
    how = ["--server", upstream.url, "--auth", "none", "--mode", "ask", "--access", "account"]
    node.bnw("rest", "share", document, "--all", "--name", name, "--allow-side-effects", *how)
    return name


def choose(tab, field, test, value=None):
    tab.get_by_label(f"Test for {field}").select_option(test)
    if value:
        tab.get_by_label(f"Value for {field}").fill(value)


def begin(tab, link, tool):
    tab.goto("/rules/")
    tab.get_by_role("link", name=link).click()
    tab.get_by_label("Tool or service").fill(tool)
    tab.get_by_label("Name", exact=True).fill(unique("rule"))
    expect(tab.get_by_label("Test for").first).to_be_visible()


def test_small_refunds_run_up_to_a_budget(node, tab, upstream):
    tool, agent = f"{share_demo(node, upstream)}_refundOrder", Agent(node)

    def refund(amount):
        return agent.submit(tool, {"body": {"order": f"A{amount}", "amount": amount}})

    node.bnw("provider", "decline", refund(7)["id"])
    waiting = refund(12.5)
    tab.goto(f"/invocations/{waiting['id']}/")
    tab.get_by_role("link", name="Always allow calls like this").click()
    choose(tab, "body.order", "any")
    choose(tab, "body.amount", "less than", "20")
    expect(tab.locator("#condition")).to_contain_text('input.body.amount < 20 && input.all(k, k in ["body"])')
    press(tab, "Try it on past calls")
    shows(tab, "Of the last 2 calls, 1 that you declined would have run; 1 that nobody decided would")
    check_accessibility(tab)
    press(tab, "Save")
    shows(tab, f"1 waiting call would start {waiting['id'][:12]}")
    assert upstream.seen == []
    press(tab, "Confirm")
    assert agent.result(waiting)["state"] == "completed"

    begin(tab, "Add a budget", tool)
    tab.get_by_label("Amount", exact=True).fill("input.body.amount")
    tab.get_by_label("Limit").fill("30")
    tab.get_by_label("Per", exact=True).select_option("day")
    press(tab, "Save")
    shows(tab, "Saved the rule")
    assert agent.result(refund(19.5))["state"] == "completed"
    tab.goto(f"/invocations/{refund(11)['id']}/")
    shows(tab, "It would pass the limit of 30 per day.")
    tab.goto("/rules/")
    shows(tab, "19.5 of 30 spent in the last day")
    check_accessibility(tab)


def test_pushes_run_for_an_hour_but_only_to_acme_and_never_by_force(node, tab, upstream):
    tool, agent = f"{share_demo(node, upstream)}_pushBranch", Agent(node)
    tab.set_viewport_size({"width": 390, "height": 800})

    def push(owner, **body):
        return agent.submit(tool, {"owner": owner, "repo": "site", "body": {"branch": "main", **body}})

    for clause in (("owner", "is not", "acme"), ("body.force", "equals", "true")):
        begin(tab, "Add a rule", tool)
        choose(tab, *clause)
        tab.get_by_role("radio", name="Deny").check()
        check_accessibility(tab)
        press(tab, "Save")
        shows(tab, "Saved the rule")
    waiting = push("acme")
    tab.goto(f"/invocations/{waiting['id']}/")
    press(tab, "Allow this tool for this agent for an hour")
    press(tab, "Allow")

    pushes = waiting, push("acme", force=False), push("acme", force=True), push("other")
    assert [agent.result(each)["state"] for each in pushes] == ["completed"] * 2 + ["rejected"] * 2
    assert (
        Agent(node).submit(tool, {"owner": "acme", "repo": "a", "body": {"branch": "b"}})["state"] == "queued"
    )
