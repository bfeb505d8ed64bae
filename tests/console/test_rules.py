from functools import partial


def rules(node):
    return {each["name"]: each for each in node.bnw("rule", "list")["rules"]}


def test_a_tab_left_open_changes_only_what_was_edited_in_it(node, owner, shop):
    def add(when):
        node.bnw("rule", "add", "large", "--on", shop.pay, "--for", "bot", "--when", when, "--then", "deny")

    add("input.body.amount > 50")
    one, two = owner.get("/rules/large/edit/"), owner.get("/rules/large/edit/")
    add("input.body.amount > 5")

    one.press("Save", reason="Too much.")

    kept = rules(node)["large"]
    assert (kept["when"], kept["for"], kept["reason"]) == ("input.body.amount > 5", "bot", "Too much.")
    assert "was changed elsewhere" in two.press("Save", when="input.body.amount > 60")


def test_a_new_rule_replaces_none_and_drops_no_field_that_its_tool_lacks(node, owner, shop):
    node.bnw("rule", "add", "taken", "--on", shop.pay, "--then", "deny")
    form = partial(owner.get("/rules/add/").press, "Save", on=shop.pay, then="run")

    assert "named taken already" in form(name="taken")
    assert "has no input.id" in form(name="new", path='["id"]', test="equals", value="7")
    assert "needs a number" in form(name="new", path='["body", "amount"]', test="at most", value="1,5")
    assert [each["then"] for each in rules(node).values()] == ["deny"]
    owner.get("/rules/").press("Remove").press("Remove")
    assert rules(node) == {}
