"""Random changes among random calls. Only what the model allows is sent, and a plan names what it starts."""

import copy
import json

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from autopilot import calls
from autopilot.access.rules.presenting import rules_as_json
from autopilot.access.selection import choose_tools
from autopilot.access.terms import Terms
from autopilot.invocations.decisions import approve
from autopilot.invocations.requests import CallOptions
from autopilot.invocations.running import in_line, run
from autopilot.people.actors import COMMAND_LINE as OWNER
from autopilot.people.identities import find_identity
from autopilot.setup.agents import add_agent
from autopilot.setup.applying import apply_setup
from autopilot.setup.exporting import SETUP_FILE, export_setup
from autopilot.setup.grants import give_grants, revoke_grants
from autopilot.setup.rules import add_rule, remove_rule
from autopilot.setup.services import remove_tools, shared_under
from autopilot.setup.terms import set_terms
from rest_tools.corrections import set_letters
from rest_tools.documents.importing import import_document
from rest_tools.sharing import Selection, share
from tests.autopilot.setup.model import LISTED, Model, Rule

AGENTS, SERVICES = ("ada", "bob"), ("books", "staging")
agents, services, versions = st.sampled_from(AGENTS), st.sampled_from(SERVICES), st.integers(0, 1)
modes, audiences = st.sampled_from(["auto", "r", "w", "manual"]), st.sampled_from(["account", "grants"])
picks = st.integers(0, 59)
amounts, effects = st.sampled_from([1, 2, 4, None]), st.sampled_from(["run", 3, "ask", "deny", 6])
has_tools = precondition(lambda machine: machine.model.tools)


def document(version):
    paths = {}
    for key in LISTED:
        method, path = key.lower().split()
        numbers = [{"name": name, "in": "query", "schema": {"type": "integer"}} for name in ("n", "amount")]
        summary = f"{method.capitalize()} a book{'.' * version}"
        paths.setdefault(path, {})[method] = {"summary": summary, "parameters": numbers}
    return json.dumps({"openapi": "3.1.0", "info": {"title": "Books"}, "paths": paths}).encode()


def mode_settings(mode):
    return {"mode": mode} if mode in ("auto", "manual") else {"auto_up_to": mode}


class Machine(RuleBasedStateMachine):
    def __init__(self, node, upstream):
        super().__init__()
        node.use()
        upstream.seen.clear()
        self.upstream, self.model, self.saved = upstream, Model(), None
        self.documents = [import_document(document(version), by=OWNER) for version in (0, 1)]
        self.agents = {
            name: find_identity(add_agent(name, {}, by=OWNER).apply().report["id"]) for name in AGENTS
        }
        self.calls, self.pending, self.allowed = [], {}, []

    def chosen(self, pick, whole=False):
        key = sorted(self.model.tools)[pick % len(self.model.tools)]
        name = key[0] if whole else shared_under(key[0])[key[1]].tool
        return (self.model.of(key[0]) if whole else [key]), choose_tools(name)

    def change(self, action):
        """The model has been changed already."""
        fates = {
            number: self.settle(number, self.model.fate(*call)) for number, call in [*self.pending.items()]
        }
        planned = action.plan()
        assert not in_line().exists()
        action.apply(planned.id)
        for fate, named in (("runs", planned.starts), ("ends", planned.ends)):
            assert {each.id for each in named} == {
                self.calls[each].id for each in fates if fates[each] == fate
            }
        self.send()

    def settle(self, number, fate):
        if fate == "runs":
            self.allowed.append(number)
            self.model.spend(*self.pending[number])
        if fate in ("runs", "ends"):
            del self.pending[number]
        return fate

    def send(self):
        for each in in_line():
            run(each.id)

    @initialize(mode=modes, barred=picks, limit=st.sampled_from([3, 6]))
    def start(self, mode, barred, limit):
        """With a bar and a budget, and with calls that wait for each reason."""
        for service, audience in zip(SERVICES, ("account", "grants"), strict=True):
            self.share(service, ["GET /a", "DELETE /a"], 0, (mode, audience))
        self.revoke("bob", barred, whole=False)
        self.add_rule("0", 0, True, None, None, limit, each=False)
        self.call([("ada", pick, 2) for pick in (0, 0, 1, 1, 2, 3)])

    @rule(
        service=services,
        operations=st.sets(st.sampled_from(list(LISTED)), min_size=1),
        version=versions,
        terms=st.none() | st.tuples(modes, audiences),
    )
    def share(self, service, operations, version, terms):
        given = {"name": service, "server": self.upstream.url, "allow_side_effects": True}
        for key in ((service, each) for each in operations):
            self.model.share(key, version)
            if terms:
                self.model.tools[key].mode, self.model.tools[key].audience = terms
                given |= mode_settings(terms[0]) | {"access": terms[1]}
        self.change(share(self.documents[version], Selection(sorted(operations)), given, by=OWNER))

    @has_tools
    @rule(pick=picks)
    def move(self, pick):
        keys, chosen = self.chosen(pick, whole=True)
        version = 1 - self.model.tools[keys[0]].version
        for key in keys:
            self.model.share(key, version)
        self.change(
            share(self.documents[version], Selection(shared=True), {"name": chosen.service.name}, by=OWNER)
        )

    @has_tools
    @rule(pick=picks, letter=st.sampled_from("xrw"))
    def label(self, pick, letter):
        [key], _ = self.chosen(pick)
        self.model.label(key, letter)
        self.change(set_letters(key[0], {key[1]: letter}, by=OWNER))

    @has_tools
    @rule(agent=agents, pick=picks, whole=st.booleans(), ask=st.booleans(), only=st.booleans())
    def grant(self, agent, pick, whole, ask, only):
        keys, chosen = self.chosen(pick, whole)
        if only:
            self.model.revoke(agent, self.model.of(keys[0][0]), whole=True)
        self.model.grant(agent, keys, ask, whole and not only)
        self.change(give_grants(chosen, self.agents[agent], {"ask": ask, "only": only}, by=OWNER))

    @has_tools
    @rule(agent=agents, pick=picks, whole=st.booleans())
    def revoke(self, agent, pick, whole):
        keys, chosen = self.chosen(pick, whole)
        self.model.revoke(agent, keys, whole)
        self.change(revoke_grants(chosen, self.agents[agent], by=OWNER))

    @has_tools
    @rule(pick=picks, whole=st.booleans(), value=modes | audiences)
    def set_terms(self, pick, whole, value):
        keys, chosen = self.chosen(pick, whole)
        is_audience = value in ("account", "grants")
        for key in keys:
            setattr(self.model.tools[key], "audience" if is_audience else "mode", value)
        self.change(set_terms(chosen, {"access": value} if is_audience else mode_settings(value), by=OWNER))

    @has_tools
    @rule(pick=picks, whole=st.booleans())
    def remove(self, pick, whole):
        keys, chosen = self.chosen(pick, whole)
        self.model.remove(keys)
        self.change(remove_tools(chosen, by=OWNER))

    @has_tools
    @rule(pick=picks, version=versions, terms=st.tuples(modes, audiences))
    def stop_and_share_again(self, pick, version, terms):
        [(service, operation)], _ = self.chosen(pick)
        self.remove(pick, whole=False)
        self.share(service, [operation], version, terms)

    @has_tools
    @rule(
        name=st.sampled_from("012"),
        pick=picks,
        whole=st.booleans(),
        agent=st.none() | agents,
        below=st.sampled_from([None, 3]),
        then=effects,
        each=st.booleans(),
    )
    def add_rule(self, name, pick, whole, agent, below, then, each):
        keys, chosen = self.chosen(pick, whole)
        wanted = Rule(keys[0][0], None if whole else keys[0][1], agent, below, then, each)
        self.model.set_rules(self.model.rules | {name: wanted})
        given = {
            "on": wanted.service if whole else chosen.tools[0].tool,
            "for": agent,
            "when": below and f"input.amount < {below}",
        }
        budget = {"sum": "input.amount", "limit": then, "per": "day", "each": each}
        self.change(add_rule(name, given | (budget if isinstance(then, int) else {"then": then}), by=OWNER))

    @precondition(lambda machine: machine.model.rules)
    @rule(pick=picks)
    def remove_rule(self, pick):
        name = sorted(self.model.rules)[pick % len(self.model.rules)]
        self.model.set_rules({key: each for key, each in self.model.rules.items() if key != name})
        self.change(remove_rule(name, by=OWNER))

    @rule()
    def export_or_apply(self):
        if self.saved is None:
            self.saved = export_setup(by=OWNER).files, copy.deepcopy(self.model)
            return
        (files, model), self.saved = self.saved, None
        self.model.restore(model)
        self.change(apply_setup(SETUP_FILE, files.__getitem__, prune=True, by=OWNER))
        assert export_setup(by=OWNER).files == files

    @has_tools
    @rule(asked=st.lists(st.tuples(agents, picks, amounts), min_size=1, max_size=4))
    def call(self, asked):
        for agent, pick, amount in asked:
            [key], chosen = self.chosen(pick)
            number, fate = len(self.calls), self.model.fate(agent, *key, amount)
            given = {"n": number} | ({"amount": amount} if amount else {})
            self.calls.append(calls.call(self.agents[agent], chosen.tools[0].tool, given, CallOptions()))
            expected = {"runs": "slot", "asks": "provider", "waits": "authorization", "ends": ""}[fate]
            assert self.calls[number].waiting_for == expected
            self.pending[number] = (agent, *key, amount)
            self.settle(number, fate)
            self.send()

    @rule(pick=picks)
    def approve(self, pick):
        if asking := [number for number, call in self.pending.items() if self.model.fate(*call) == "asks"]:
            number = asking[pick % len(asking)]
            approve(self.calls[number], by=OWNER)
            self.settle(number, "runs")
            self.send()

    @invariant()
    def only_what_the_model_allows_is_sent(self):
        assert sorted(int(dict(seen.query)["n"]) for seen in self.upstream.seen) == sorted(self.allowed)

    @invariant()
    def each_budget_has_counted_what_was_sent(self):
        spent = {
            name: sum(each[2] for each in self.model.spent if each[0] == name) for name in self.model.rules
        }
        budgets = {name for name, each in self.model.rules.items() if isinstance(each.then, int)}
        assert {each["name"]: each["spent"] for each in rules_as_json()} == {
            name: total if name in budgets else None for name, total in spent.items()
        }

    @invariant()
    def the_owner_is_shown_the_same_terms(self):
        terms = Terms()
        for tool in terms.tools.values():
            key = (str(tool.service), tool.operation)
            assert tool.revision.letter == self.model.tools[key].letter
            for name, agent in self.agents.items():
                access = terms.access(agent, tool)
                shown = {"barred": "ends", "": "waits"}.get(access.reason, "runs" if access.runs else "asks")
                assert shown == self.model.fate_without_rules(name, *key)


def seeded(examples, steps):
    return settings(
        max_examples=examples,
        stateful_step_count=steps,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def test_no_call_runs_unless_the_terms_allow_it(make_node, upstream):
    run_state_machine_as_test(lambda: Machine(make_node(), upstream), settings=seeded(14, 20))


@pytest.mark.parametrize(("mode", "then"), [("r", "run"), ("manual", "run"), ("r", "deny")])
def test_nor_once_a_rule_has_met_waiting_calls(make_node, upstream, mode, then):
    class WithRule(Machine):
        @initialize(barred=picks)
        def start(self, barred):
            super().start(mode, barred, limit=6)
            self.add_rule("1", 0, False, None, 3, then, each=False)

    run_state_machine_as_test(lambda: WithRule(make_node(), upstream), settings=seeded(2, 10))
