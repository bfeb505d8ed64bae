import json

from tests.autopilot.rules.conftest import send
from tests.autopilot.rules.test_rules import SMALL


def test_a_replay_says_what_would_have_gone_otherwise_and_changes_nothing(node, shop, add, pay, upstream):
    *approved, declined = (pay(amount) for amount in (5, 6, 50, 7))
    for each in approved:
        node.run("provider", "run", each.id, "--wait", "0")
    node.bnw("provider", "decline", declined.id)
    send()

    replayed = node.bnw("rule", "test", "--on", shop.pay, *SMALL)

    assert replayed["summary"] == (
        "Of the last 4 calls, 2 that you approved would have run; 1 that you declined would have run."
    )
    assert replayed["outcomes"][1]["ids"] == [declined.id]
    assert (node.bnw("rule", "list")["rules"], len(upstream.seen)) == ([], 3)
    add("small", *SMALL)
    budget = node.bnw(
        "rule", "test", "--on", shop.name, "--sum", "input.body.amount", "--limit", "11", "--per", "day"
    )
    assert [(row["would"], row["ids"]) for row in budget["outcomes"]] == [("ask", [declined.id])]
    assert sum(row["count"] for row in node.bnw("rule", "test", "--without", "small")["outcomes"]) == 3


def test_a_file_of_cases_fails_on_a_mismatch_and_gives_its_line(node, shop, add, tmp_path):
    add("small", *SMALL)
    file = tmp_path / "cases.yaml"
    case = "- {{tool: {}, requester: ada, input: {{body: {{amount: {}}}}}, expect: {}}}\n".format
    file.write_text(
        "version: 1\ncases:\n" + case(shop.pay, 5, "run, rule: small") + case(shop.pay, 25, "ask")
    )
    assert node.bnw("rule", "test", "--cases", str(file))["summary"] == "2 of 2 cases passed."

    failed = node.run(
        "rule", "test", "small", "--on", shop.pay, "--then", "run", "--cases", str(file), "--json"
    )

    assert failed.code == 1
    assert [(each["line"], each["got"]) for each in json.loads(failed.out)["failures"]] == [(4, "run")]
    file.write_text("version: 1\ncases:\n" + case(shop.pay, "many", "ask"))
    assert "line 3" in node.refused("rule", "test", "--cases", str(file))["message"]
