"""What differs between the terms before a change and after it, and who gains or loses by that."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Model

from autopilot.access.rules.fields import misfit
from autopilot.access.rules.verdicts import Verdict, covers, requester_facts, tool_facts
from autopilot.access.terms import Access, Terms
from autopilot.models import Capability, Grant, Identity, Invocation, Mode, Revision, Role
from autopilot.models.rules import Rule, Then
from autopilot.people.persons import is_first
from autopilot.setup.kinds import servers_of
from autopilot.setup.wording import (
    Line,
    SecretsFromEnvironment,
    holder_lines,
    rule_line,
    setting_lines,
    tool_lines,
)
from autopilot.text import plural


@dataclass(frozen=True)
class Change:
    subject: str  # A tool, a service, a holder, a secret or a call.
    change: str
    loosens: bool = False
    tools: Sequence[str] = ()  # Those that it concerns, if the subject is not the one tool.


class Comparison:
    def __init__(self, before: Terms, after: Terms) -> None:
        self._before, self._after = before, after
        self._tools = _differing(before.tools, after.tools)
        self._holders = _differing(before.holders, after.holders)
        self._holders |= {holder for holder, _ in _differing(before.grants, after.grants)}
        self._holders |= {holder for holder, _, _ in before.bars ^ after.bars}
        self._holders |= {key for key, each in after.holders.items() if each.person_id in self._holders}

    def read(self) -> list[str]:
        """All that was there before of what is changed."""
        rows: list[Model | None] = [
            *map(self._before.tools.get, self._tools),
            *map(self._before.holders.get, self._holders),
        ]
        rows += map(self._before.rules.get, _differing(self._before.rules, self._after.rules))
        return sorted(repr(_fields(each)) for each in rows if each)

    def changes(self, waiting: Sequence[tuple[Invocation, Invocation]]) -> list[Change]:
        return [*self._of_services(), *self._of_holders(), *self._of_rules(), *self._of_calls(waiting)]

    def _of_services(self) -> Iterator[Change]:
        before, after = self._before, self._after
        lines: defaultdict[tuple[str, Line], list[str]] = defaultdict(list)
        pairs = [(before.tools.get(each), after.tools.get(each)) for each in self._tools]
        _load_revisions([tool for pair in pairs for tool in pair if tool])
        environment = SecretsFromEnvironment()
        for old, new in pairs:
            tool = new or old
            assert tool is not None, "it is among the one or the other"
            for line in (*tool_lines(old, new), *environment.lines(old, new)):
                lines[str(tool.service), line].append(tool.tool)
        for each in after.tools.values():
            if each.revision_id in before.stops - after.stops:
                lines[str(each.service), ("no longer waits for a review", False)].append(each.tool)
        for name in before.services.keys() - after.services.keys():
            lines[name, ("is disconnected, with its settings and any sign-in", False)] = []
        for name in sorted(before.services.keys() & after.services.keys()):
            old_service, service = before.services[name], after.services[name]
            if old_service.settings != service.settings:
                for line in setting_lines(service.kind, old_service.settings, service.settings):
                    lines.setdefault((name, line), [])
                for server, tools in list(servers_of(service).items())[1:]:
                    lines[name, (f"stays on the server {server}", False)] = tools
        for (name, (change, loosens)), tools in sorted(lines.items()):
            yield (
                Change(tools[0], change, loosens)
                if len(tools) == 1
                else Change(name, change, loosens, sorted(tools))
            )

    def _of_holders(self) -> Iterator[Change]:
        before, after = self._before, self._after
        tools = before.tools | after.tools
        for holder in sorted((before.holders | after.holders).values(), key=str):
            old, new = before.holders.get(holder.id), after.holders.get(holder.id)
            if is_first(holder):
                yield from (Change(str(holder), *line) for line in holder_lines(old, new))
                continue
            lines: defaultdict[Line, list[str]] = defaultdict(
                list, {each: [] for each in holder_lines(old, new)}
            )
            for tool in tools if holder.id in self._holders else self._tools:
                old_holder = old or (holder if holder.is_another_node else None)
                for line in self._access_lines(old_holder and _as_known(old_holder, before), new, tool):
                    lines[line].append(tools[tool].tool)
            for _, service, operation in sorted(
                bar for bar in before.bars ^ after.bars if bar[0] == holder.id
            ):
                place = (
                    f"{operation} of {service}" if operation else f"all of {service}, later tools included"
                )
                barred = (holder.id, service, operation) in after.bars
                lines[f"is {'' if barred else 'no longer '}barred from {place}", not barred] = []
            name = str(old if old and holder.was_removed else holder)
            for line in sorted(lines, key=lambda line: (bool(lines[line]), line)):
                yield Change(name, *line, sorted(lines[line]))

    def _of_rules(self) -> Iterator[Change]:
        before, after = self._before, self._after
        for name in sorted(_differing(before.rules, after.rules)):
            yield Change(f"The rule {name}", *rule_line(before.rules.get(name), after.rules.get(name)))
        changed = [(before.tools.get(key), new) for key in self._tools if (new := after.tools.get(key))]
        both = self._holders & before.holders.keys() & after.holders.keys()
        known = [(before.holders[key], after.holders[key]) for key in both]
        known = [(was, now) for was, now in known if not now.was_removed]
        for name in sorted(before.rules.keys() & after.rules.keys()):
            rule, lines = after.rules[name], defaultdict(list)
            for old, new in changed:
                if _lets_run(rule, new) and not _lets_run(rule, old) and rule.holds_at(after.now):
                    lines["begins to let calls run unasked", True].append(new.tool)
                if old and covers(rule, new):
                    for fact in _facts_changed(rule, tool_facts(old), tool_facts(new)):
                        lines[f"may match other calls, since {fact} changes", True].append(new.tool)
                is_revised = covers(rule, new) and not (old and old.revision_id == new.revision_id)
                problem = is_revised and misfit(rule, new.revision)
                if problem and not (old and misfit(rule, old.revision)):
                    # A test for the field would now find nothing, and let every call by.
                    words = f"{'no longer fits' if old else 'does not fit'}, since the tool {problem}"
                    lines[words, rule.then != Then.RUN].append(new.tool)
            for was, now in known:
                for fact in _facts_changed(rule, requester_facts(was), requester_facts(now)):
                    lines[f"may match other calls, since {fact} changes for {was}", True] = []
            yield from (
                Change(f"The rule {name}", *line, sorted(tools)) for line, tools in sorted(lines.items())
            )

    def _access_lines(self, old: Identity | None, new: Identity | None, tool: str) -> Iterator[Line]:
        was, had = _standing(self._before, old, tool)
        now, has = _standing(self._after, new, tool)
        if now.can_call and not was.can_call:
            yield f"gains tools that {'run unasked' if now.runs else 'ask you'}", True
        elif was.can_call and not now.can_call:
            yield "loses tools", False
        if _in_words(has) != _in_words(had) and now.can_call:
            yield _in_words(has), bool(had and has and (has.days or math.inf) > (had.days or math.inf))
        if now.can_call and was.always_asks and not now.always_asks:
            yield "is no longer held to asking you", True

    def _of_calls(self, waiting: Sequence[tuple[Invocation, Invocation]]) -> Iterator[Change]:
        """Those that go on waiting, but for someone else's word. Each is given before and after."""
        for old, new in waiting:
            subject, call = f"The waiting call {new.id[:12]}", f"of {new.requester} to {new.tool}"
            if _is_cleared(self._after, new) and not _is_cleared(self._before, old):
                yield Change(subject, f"{call} will start unasked, once nothing else holds it up", True)
            elif old.approved_revision == old.revision_id and new.approved_revision != new.revision_id:
                yield Change(subject, f"{call} loses the approval of {old.decided_by}")


def secret_changes(values: Mapping[str, str], stored: Collection[str]) -> Iterator[Change]:
    for name, value in values.items():
        yield Change(
            f"The secret {name}", "is removed" if not value else "is replaced" if name in stored else "is set"
        )


def _fields(row: Model | None) -> list[object]:
    """Those that were read."""
    return [vars(row).get(each.attname) for each in row._meta.concrete_fields] if row else []


def _differing(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> set[Any]:
    return {key for key in {*before, *after} if _fields(before.get(key)) != _fields(after.get(key))}


def _load_revisions(tools: Sequence[Capability]) -> None:
    revisions = Revision.objects.defer("descriptor", "input_schema").in_bulk(
        {each.revision_id for each in tools}
    )
    for each in tools:
        each.revision = revisions[each.revision_id]


def _as_known(holder: Identity, terms: Terms) -> Identity:
    """Another node that these terms do not know was a stranger to them."""
    return terms.holders.get(holder.id) or Identity(id=holder.id, role=Role.STRANGER)


def _standing(terms: Terms, holder: Identity | None, tool_id: str) -> tuple[Access, Grant | None]:
    if holder is None or (tool := terms.tools.get(tool_id)) is None:
        return Access(""), None
    return terms.access(holder, tool), terms.given(holder, tool)


def _in_words(grant: Grant | None) -> str:
    if grant is None:
        return "has no grant of its own any more"
    lasts = f"for {plural(grant.days, 'day')}" if grant.days else "until revoked"
    return f"is granted tools {lasts}{', always asking you' if grant.ask else ''}"


def _facts_changed(rule: Rule, old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    """Those that the rule reads."""
    text = "".join(f"{rule.when}{rule.sum}".split())
    return [fact for fact in new if fact in text and old[fact] != new[fact]]


def _lets_run(rule: Rule, tool: Capability | None) -> bool:
    return bool(tool and rule.then == Then.RUN and covers(rule, tool) and tool.mode != Mode.MANUAL)


def _is_cleared(terms: Terms, call: Invocation) -> bool:
    tool = terms.tools[str(call.capability_id)]
    access = terms.access(call.requester, tool)
    return access.can_call and Verdict.of(call).runs_unasked(tool, always_asks=access.always_asks)
