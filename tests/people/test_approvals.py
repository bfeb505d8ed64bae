"""What lets a call start, when people and their rights change."""

from autopilot.invocations.running import run


def test_an_approval_ends_with_the_right_to_give_it(team):
    call, other = team.ask("ann-bot", team.shop.read), team.ask("bob-bot", team.shop.read)
    team.api("owner", "post", f"invocations/{other['id']}/run")
    for change, then in [
        (("set", "ada", "--decides-for", team.shop.name), "slot"),
        (("set", "ada", "--decides-for", team.own.name), "provider"),
        (("set", "ada", "--role", "member"), "provider"),
        (("remove", "ada"), "provider"),
    ]:
        team.node.bnw("person", "set", "ada", "--role", "owner")
        team.api("ada", "post", f"invocations/{call['id']}/run")
        assert team.state(call) == "slot"
        team.node.bnw("person", *change, *["--role", "approver"] * ("--decides-for" in change))
        assert (team.state(call), team.state(other)) == (then, "slot"), change


def test_no_door_lets_a_person_meet_their_own_call_when_another_must(team):
    team.node.bnw("rule", "add", "two", "--on", team.shop.name, "--then", "ask", "--other-approver")
    call = team.ask("ada", team.shop.read)
    path = f"invocations/{call['id']}"

    bulk = team.api("ada", "post", "queue/run", requests=[{"id": call["id"], "revision": 1}])
    by_hand = team.api("ada", "post", f"{path}/provider-respond", output={"status": 200})
    team.node.bnw(*f"rule add hour --on {team.shop.read} --for ada --then run --expires 1h".split())

    assert ["other_approver" in each.text for each in (bulk, by_hand)] == [True, True]
    assert team.state(call) == "provider"
    assert team.api("owner", "post", f"{path}/provider-respond", output={"status": 200}).status_code == 200


def test_a_new_agent_brings_a_member_no_new_budget(team):
    team.node.bnw("provider", "policy", team.shop.name, "--mode", "auto")
    team.node.bnw(*f"rule add one --on {team.shop.name} --sum 1 --limit 1 --per day --each".split())
    run(team.ask("ann-bot", team.shop.read)["id"])
    team.tokens["new"] = team.api("ann", "post", "agents", name="new").json()["token"]

    states = [team.state(team.ask(who, team.shop.read)) for who in ("new", "ann", "bob-bot")]
    assert states == ["provider", "provider", "slot"]
