import pytest

from autopilot.access.rules.presenting import verdict_in_words
from autopilot.invocations.admission import reconsider
from autopilot.models import Invocation
from tests.autopilot.rules.conftest import fate, send
from tests.autopilot.rules.test_rules import later


@pytest.fixture
def budget(node, shop, add):
    node.bnw("provider", "policy", shop.pay, "--mode", "auto")

    def setting(limit, *flags, amount="input.body.amount", per="day"):
        return add("daily", "--sum", amount, "--limit", str(limit), "--per", per, *flags)

    return setting


def spent(node):
    return node.bnw("rule", "list")["rules"][0]["spent"]


def test_a_call_that_would_pass_it_asks_and_counts_once_approved(node, budget, pay):
    budget(10)

    first, over, last = pay(6), pay(5), pay(4, "bob")

    assert [fate(each) for each in (first, over, last)] == ["ran", "provider", "ran"]
    assert verdict_in_words(over) == "The rule daily asks. It would pass the limit of 10 per day."
    node.run("provider", "run", over.id, "--wait", "0")
    send()
    assert (fate(over), spent(node)) == ("ran", 15)


def test_each_requester_may_have_their_own(node, budget, pay):
    budget(10, "--each")

    assert [fate(pay(6, by)) for by in ("ada", "bob", "ada")] == ["ran", "ran", "provider"]
    assert node.bnw("rule", "list")["rules"][0]["spent_by"] == {"ada": 6, "bob": 6}


def test_fractions_add_up_exactly(node, budget, pay):
    budget(0.3, amount="double(input.body.amount) * 0.1")

    assert [fate(pay(1)) for _ in range(4)] == ["ran", "ran", "ran", "provider"]
    assert spent(node) == 0.3


@pytest.mark.parametrize(
    "amount", ["0 - input.body.amount", "input.body.note", "0.0 / 0.0", "int(input.body.note)"]
)
@pytest.mark.parametrize("body", [{}, {"note": "five"}])
def test_an_amount_that_is_negative_missing_or_no_number_asks(node, budget, pay, amount, body):
    budget(10, amount=amount)

    assert (fate(pay(1, **body)), spent(node)) == ("provider", 0)


def test_unknown_effects_count_and_what_was_not_sent_does_not(node, shop, budget, pay, upstream):
    budget(10)
    node.bnw("provider", "policy", shop.pay, "--timeout", "1")
    upstream.hold()
    assert (fate(pay(3)), spent(node)) == ("effects_unknown", 3)
    upstream.release()
    upstream.__exit__(None, None, None)

    assert (fate(pay(4)), spent(node)) == ("not_sent", 3)


def test_it_rolls_on_and_what_it_held_still_waits_for_a_person(node, budget, pay, monkeypatch):
    budget(10, per="hour")
    pay(10)
    later(monkeypatch, minutes=59)
    held = pay(1)

    later(monkeypatch, minutes=2)
    reconsider(Invocation.objects.all())

    assert (fate(pay(10)), fate(held), spent(node)) == ("ran", "provider", 10)


def test_raising_it_keeps_what_is_spent_and_names_the_calls_that_then_fit(node, budget, pay):
    budget(10)
    made = [pay(amount) for amount in (10, 4, 4, 1)]

    plan = budget(15)

    assert plan["starts"] == [made[1].id, made[3].id]
    assert plan["changes"][0]["loosens"]
    send()
    assert ([fate(each) for each in made], spent(node)) == (["ran", "ran", "provider", "ran"], 15)
