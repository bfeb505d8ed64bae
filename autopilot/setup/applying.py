"""Making the node as a set-up file says: all of it, or nothing."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from shlex import quote
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.grants import revoke
from autopilot.access.policies import TERMS_OPTIONS
from autopilot.access.rules.presenting import rule_settings
from autopilot.access.selection import Chosen, find_service, tools_of
from autopilot.errors import Conflict, Invalid, NotFound, within
from autopilot.invocations.retention import in_words, periods, set_periods
from autopilot.lookup import by_name
from autopilot.models import Capability, Identity, Role, Service
from autopilot.models.rules import Rule
from autopilot.options import Option, only
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.agents import AGENT_OPTIONS
from autopilot.people.identities import find_identity, identities
from autopilot.people.persons import find_person, first_owner, is_first, people, person_id_of
from autopilot.setup.agents import add_agent, change_agent, remove_agent
from autopilot.setup.changes import Change
from autopilot.setup.exporting import fits_a_file, is_exported
from autopilot.setup.grants import GRANT_OPTIONS, bar, grant
from autopilot.setup.kinds import Offering, Wanted, kind_of
from autopilot.setup.nodes import add_node, remove_node
from autopilot.setup.persons import add_person, change_person, remove_person
from autopilot.setup.plans import Action, Plan, Report
from autopilot.setup.reading import YamlFile
from autopilot.setup.rules import check_rule, store_rule, wanted_rule
from autopilot.setup.schema import HOLDER_SECTIONS, file_schema, kinds_by_key
from autopilot.setup.services import connect, remove_tools, shared_under
from autopilot.setup.terms import change_terms
from autopilot.text import shorten, suggestion

Entry = Mapping[str, Any]
Locate = Callable[..., AbstractContextManager[None]]
PRUNE = Option(
    "prune",
    "flag",
    "Remove what the file lacks",
    "Services, tools, letters, people, agents, nodes, grants, bars, rules and the node's periods.",
)


def apply_setup(name: str, read: Callable[[str], bytes], *, prune: bool, by: Actor) -> Action:
    """`read` gives the file of that name, and those beside it."""
    by.check_owner()
    file = YamlFile(name, read(name), file_schema())
    services = {}
    for service, entry in file.section("services").items():
        wanted = _wanted(service, entry, read, prune)
        with file.at("services", service):
            services[service] = wanted, kinds_by_key()[entry["kind"]][1].prepare(wanted, by)

    def make() -> Report:
        if prune:
            _prune(file, by)
        with file.at("node"):
            set_periods((dict.fromkeys(periods()) if prune else {}) | file.content.get("node", {}), by=by)
        problems: list[str] = []
        for service, (wanted, offer) in services.items():
            with file.at("services", service):
                _connect(wanted, offering := offer(), by)
            problems += offering.notes
        added = []
        problems += _set_people(file, prune, by)
        for section, role in HOLDER_SECTIONS.items():
            for holder, entry in file.section(section).items():
                with file.at(section, holder):
                    added += [holder] if role == Role.AGENT and not _named(holder, role) else []
                    identity = _holder(holder, role, entry, by)
                _set_standing(identity, entry, partial(file.at, section, holder), prune)
        notes = _set_rules(file, prune, by)
        audit.record(by, "node.apply", name, prune=prune)
        problems += [
            readiness_of(tool.revision).problem for service in services for tool in tools_of(service)
        ]
        problems += [
            f"The agent {each} is new. Give it a token with `bnw agent rotate {quote(each)}`."
            for each in added
        ]
        return {"needs": list(dict.fromkeys(filter(None, problems + notes)))}

    return _Applying(by, make, only_if_it_changes=True)


class _Applying(Action):
    """A file also sets the node's periods, which are no terms of any tool."""

    def _rehearse(self) -> Plan:
        before, plan = periods(), super()._rehearse()
        changes = [
            # What a shorter period erases cannot be brought back, so it needs confirming.
            Change(
                "The node", f"keeps {what} {in_words(new)}", new is not None and (old is None or new < old)
            )
            for what, old, new in zip(
                ("contents", "records"), before.values(), periods().values(), strict=True
            )
            if old != new
        ]
        id = hashlib.sha256(repr((plan.id, before, changes)).encode()).hexdigest()[: len(plan.id)]
        return replace(plan, id=id, changes=[*changes, *plan.changes])


def _wanted(name: str, entry: Entry, read: Callable[[str], bytes], prune: bool) -> Wanted:
    settings = {key: value for key, value in entry.items() if key not in ("kind", "tools")}
    tools = {}
    for operation, own in entry["tools"].items():
        # A mode of its own is the whole of it.
        laid_over = settings | ({"auto_up_to": None} if "mode" in (own or ()) else {}) | (own or {})
        tools[operation] = {key: value for key, value in laid_over.items() if value is not None}
    return Wanted(name, settings, tools, read, prune)


def _prune(file: YamlFile, by: Actor) -> None:
    """First, since it frees names."""
    for section, role in HOLDER_SECTIONS.items():
        kept = {name.lower() for name in file.section(section)}
        for each in identities(role):
            if each.name.lower() not in kept:
                (remove_agent if role == Role.AGENT else remove_node)(each, by=by).make()
    for service in Service.objects.exclude(name__in=file.section("services")):
        if kind_of(service.kind).key:
            remove_tools(Chosen(service, tools_of(service.name)), by=by).make()


def _connect(wanted: Wanted, offering: Offering, by: Actor) -> None:
    """An offering's tools are in the order of the file's."""
    entries = list(wanted.tools.values())
    tools = [
        replace(tool, name=entry.get("name", tool.name))
        for tool, entry in zip(offering.tools, entries, strict=True)
    ]
    shared = connect(replace(offering, tools=tools), by=by)
    alike = defaultdict(list)
    for tool, (key, entry) in zip(shared, wanted.tools.items(), strict=True):
        with within("tools", key, "name"):
            if entry.get("name", tool.tool) != tool.tool:
                raise Conflict(
                    f"This tool is called {tool.tool}. A tool keeps its name, and no two have the same."
                )
        alike[json.dumps(only(entry, TERMS_OPTIONS))].append(tool)
    for terms, group in alike.items():
        # A secret may be set after the file was applied. Until then calls wait.
        change_terms(
            group,
            json.loads(terms) | {"unset": [each.name for each in TERMS_OPTIONS]},
            by=by,
            check_ready=False,
        )
    if wanted.prune and (others := [each for each in tools_of(wanted.name) if each not in shared]):
        remove_tools(Chosen(find_service(wanted.name), others), by=by).make()


def _set_people(file: YamlFile, prune: bool, by: Actor) -> list[str]:
    """Owners first and removals last, so that a node can change hands. The first owner is in no file."""
    present, notes = {each.name.lower(): each for each in people() if not is_first(each)}, []
    for name, entry in sorted(file.section("people").items(), key=lambda each: each[1]["role"] != Role.OWNER):
        with file.at("people", name):
            if person := present.pop(name.lower(), None):
                action = change_person(person, {**entry, "unset": ["decides_for"]}, by=by)
            else:
                action = add_person(name, entry, by=by)
                notes.append(f"{name} is new. Give them a link from `bnw person login {quote(name)}`.")
            person = find_identity(action.make()["id"])
        _set_standing(person, entry, partial(file.at, "people", name), prune)
    for left in present.values() if prune else ():
        remove_person(left, by=by).make()
    return notes


def _set_standing(holder: Identity, entry: Entry, at: Locate, prune: bool) -> None:
    bars = _bar(holder, entry.get("bars", ()), at, prune)
    _grant(holder, entry.get("grants", ()), bars, at, prune)


def _set_rules(file: YamlFile, prune: bool, by: Actor) -> list[str]:
    present, notes = {each.name: each for each in Rule.objects.all()}, []
    for name, entry in file.section("rules").items():
        with file.at("rules", name):
            rule, old = wanted_rule(name, entry), present.pop(name, None)
            # One that has run out is not renewed, as with grants.
            if old is None or rule_settings(old) != rule_settings(rule):
                notes += [f"The rule {name}: {note}" for note in check_rule(rule)]
                store_rule(rule, by)
    for left in filter(fits_a_file, present.values()) if prune else ():
        left.delete()
    return notes


def _named(name: str, role: Role) -> Identity | None:
    return by_name(identities(role), name)


def _holder(name: str, role: Role, entry: Entry, by: Actor) -> Identity:
    if role != Role.AGENT:
        return find_identity(add_node(role, entry["card"], {**entry, "name": name}, by=by).make()["id"])
    with within("person"):  # Whoever applies the file, it means the same.
        person = find_person(entry["person"]) if "person" in entry else first_owner()
    if agent := _named(name, role):
        if person_id_of(agent) != person.id:
            raise Conflict(f"{agent} is not an agent of {person}, and an agent cannot change hands.")
        action = change_agent(agent, {**entry, "unset": [each.name for each in AGENT_OPTIONS]}, by=by)
    else:
        action = add_agent(name, {**entry, "person": person.id}, by=by)
    return find_identity(action.make()["id"])


def _bar(holder: Identity, entries: Sequence[Entry], at: Locate, prune: bool) -> set[tuple[str, str]]:
    """Returns the file's bars, each as its service and operation."""
    bars = set()
    for number, each in enumerate(entries):
        with at("bars", number):
            operations = [tool.operation for tool in _tools(each)]
            bars |= {(each["service"], operation) for operation in (operations if "tools" in each else [""])}
    present = {(each.service, each.operation): each for each in holder.bars.all()}
    for service, operation in sorted(bars - present.keys()):
        bar(holder, service, [shared_under(service)[operation]] if operation else None)
    for service, operation in present.keys() - bars if prune else ():
        if is_exported(service, operation):
            present[service, operation].delete()
    return bars


def _grant(
    holder: Identity, entries: Sequence[Entry], bars: set[tuple[str, str]], at: Locate, prune: bool
) -> None:
    given = {each.capability_id: each for each in holder.grants.filter(by_hand=True, revocation="")}
    named = set()
    for number, each in enumerate(entries):
        with at("grants", number):
            for tool in _tools(each):
                if (each["service"], tool.operation) in bars or tool.id in named:
                    raise Invalid(f"{tool} is granted here, and also barred or granted a second time.")
                named.add(tool.id)
                # One that has run out is not renewed, or no grant in a file would ever end.
                now, settings = given.get(tool.id), only(each, GRANT_OPTIONS)
                if now is None or only({"ask": now.ask, "days": now.days}, GRANT_OPTIONS) != settings:
                    grant(holder, [tool], settings)
    for left in (given[each] for each in given.keys() - named) if prune else ():
        if kind_of(left.capability.revision.kind).key:
            revoke(left, "revoked by the provider")


def _tools(entry: Entry) -> list[Capability]:
    tools = {each.tool: each for each in tools_of(find_service(entry["service"]).name)}
    for name in set(entry.get("tools", ())) - set(tools):
        raise NotFound(f"{entry['service']} has no tool {shorten(name, 80)}.{suggestion(name, tools)}")
    return [tools[name] for name in entry.get("tools", tools)]
