"""The node's set-up as files: the same bytes for the same terms, with no secret, id or time."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from autopilot.access.policies import TERMS_OPTIONS, terms_of
from autopilot.access.rules.presenting import rule_settings
from autopilot.access.selection import tools_of
from autopilot.access.terms import Terms
from autopilot.invocations.retention import PERIOD_OPTIONS, periods
from autopilot.models import Capability, Identity, Role, Service
from autopilot.models.rules import Rule
from autopilot.options import only
from autopilot.people.actors import Actor
from autopilot.people.agents import AGENT_OPTIONS
from autopilot.people.identities import NODE_OPTIONS
from autopilot.people.persons import PERSON_OPTIONS, is_first
from autopilot.services.credentials import plain_keys
from autopilot.setup.kinds import kind_of
from autopilot.setup.rules import RULE_OPTIONS
from autopilot.setup.schema import HOLDER_SECTIONS, VERSION, file_schema
from autopilot.store import write

SETUP_FILE = "bnw.yaml"
SCHEMA_FILE = "bnw.schema.json"
DOCUMENTS = "documents"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


# Text that YAML 1.2 would read as a number is quoted too.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"(0o[0-7]+|[-+]?\.?[0-9][0-9.]*([eE][-+]?[0-9]+)?)$"),
    list("-+.0123456789"),
)


@dataclass
class Export:
    files: dict[str, bytes] = field(default_factory=dict)  # By path.
    notes: list[str] = field(default_factory=list)  # What could not be written as it is.


def export_setup(*, by: Actor) -> Export:
    by.check_owner()
    export = Export()
    with write():  # So that all of it is of one moment.
        terms, node = Terms(), only(periods(), PERIOD_OPTIONS)
        services = {name: _service(each, export) for name, each in terms.services.items()}
        live = [each for each in sorted(terms.rules.values(), key=str) if each.holds_at(terms.now)]
        rules = {each.name: only(rule_settings(each), RULE_OPTIONS) for each in live if fits_a_file(each)}
    sections: dict[str, Any] = {
        "version": VERSION,
        "node": node,
        "services": _without_empty(dict(sorted(services.items()))),
    }
    holders = sorted(terms.holders.values(), key=str)
    sections["people"] = {
        each.name: _holder(each, terms) for each in holders if each.is_person and not is_first(each)
    }
    for section, role in HOLDER_SECTIONS.items():
        sections[section] = {each.name: _holder(each, terms) for each in holders if each.role == role}
    if any(
        each.role == Role.STRANGER and _holder(each, terms).keys() & {"grants", "bars"} for each in holders
    ):
        export.notes.append(
            "Grants, bars and rules of strangers are left out, and applying the file leaves them alone."
        )
    sections["rules"] = rules
    text = yaml.dump(
        _without_empty(sections), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20
    )
    export.files[SETUP_FILE] = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{text}".encode()
    export.files[SCHEMA_FILE] = json.dumps(file_schema(), indent=2).encode() + b"\n"
    return export


def is_exported(service: str, operation: str) -> bool:
    """A bar or a rule that waits for its tool to be shared again is in no file, and so is not pruned."""
    tool = Capability.objects.filter(
        service__name=service, **({"operation": operation} if operation else {})
    ).first()
    return bool(tool and tool.service and kind_of(tool.service.kind).key)


def fits_a_file(rule: Rule) -> bool:
    return is_exported(rule.service, rule.operation) and not (
        rule.holder and rule.holder.role == Role.STRANGER
    )


def _service(service: Service, export: Export) -> dict[str, Any]:
    kind, paths = kind_of(service.kind), dict[tuple[bytes, str], str]()
    if not kind.key:
        export.notes.append(f"{service} is left out: its kind, {service.kind}, has no set-up file.")
        return {}

    def keep(content: bytes, name: str = "") -> str:
        suffix = "json" if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") else "yaml"
        namesakes = sum(other == name for _, other in paths)
        stem = f"{DOCUMENTS}/{service}.{namesakes + 1}" if namesakes else f"{DOCUMENTS}/{service}"
        path = paths.setdefault((content, name), f"{stem}/{name}" if name else f"{stem}.{suffix}")
        export.files[path] = content
        return path

    tools = sorted(tools_of(service.name), key=lambda each: each.operation)
    own, *of_tools = (_named_keys(service, each, export) for each in kind.export(service, tools, keep))
    terms = [_unlike(terms_of(each), terms_of(Capability())) for each in tools]
    settings = only(own, kind.options) | _commonest(terms)
    entries = {}
    for tool, stored, its_terms in zip(tools, of_tools, terms, strict=True):
        options = [*kind.tool_options, *TERMS_OPTIONS]
        mine, theirs = only(stored | its_terms, options), only(settings, options)
        differing = {
            each.name: mine.get(each.name) for each in options if mine.get(each.name) != theirs.get(each.name)
        }
        letter = {"letter": tool.revision.letter} if tool.revision.confirmed else {}
        entries[tool.operation] = {"name": tool.tool, **letter, **differing}
    return {"kind": kind.key, **settings, "tools": entries}


def _named_keys(service: Service, settings: dict[str, Any], export: Export) -> dict[str, Any]:
    """A key that was given as a fixed header is written as the secret that it should be."""
    headers, named = dict(settings.get("headers", {})), dict(settings.get("secret_headers", {}))
    for name in plain_keys(headers):
        del headers[name]
        named[name] = re.sub(r"\W|^(?=\d)", "_", f"{service}_{name}".upper(), flags=re.ASCII)
        note = f"{service}'s header {name} is written as the secret {named[name]}, which you must set."
        export.notes += [note] if note not in export.notes else []
    settings = settings | {"headers": headers, "secret_headers": named}
    return {name: _plain(value) for name, value in settings.items()}


def _plain(value: Any) -> Any:
    """In an order and a spelling that do not depend on the database."""
    if isinstance(value, dict):
        return dict(sorted(value.items()))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _unlike(terms: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    return {name: _plain(value) for name, value in terms.items() if value != defaults.get(name)}


def _commonest(terms: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Of each setting. Of two that are as common, the earlier tool's."""
    counts = {each.name: Counter(tool.get(each.name) for tool in terms) for each in TERMS_OPTIONS}
    return only({name: values.most_common(1)[0][0] for name, values in counts.items()}, TERMS_OPTIONS)


def _holder(holder: Identity, terms: Terms) -> dict[str, Any]:
    tools = sorted((each for each in terms.tools.values() if kind_of(each.revision.kind).key), key=str)
    granted, barred = defaultdict(list), defaultdict(list)
    for tool in tools:
        if grant := terms.given(holder, tool):
            granted[str(tool.service), grant.ask, grant.days or 0].append(tool.tool)
        if (holder.id, str(tool.service), tool.operation) in terms.bars:
            barred[str(tool.service)].append(tool.tool)
    whole = {str(each.service) for each in tools if (holder.id, str(each.service), "") in terms.bars}
    grants = [
        _without_empty({"service": service, "tools": names, "ask": ask, "days": days})
        for (service, ask, days), names in sorted(granted.items())
    ]
    bars: list[dict[str, Any]] = [{"service": service} for service in sorted(whole)]
    bars += [{"service": service, "tools": names} for service, names in sorted(barred.items())]
    own = only(vars(holder), PERSON_OPTIONS if holder.is_person else AGENT_OPTIONS)
    if holder.person_id:
        own = {"person": terms.holders[holder.person_id].name, **own}
    if holder.is_another_node:
        own = {"card": holder.card, **only(vars(holder), NODE_OPTIONS[1:])}
    return _without_empty(own | {"grants": grants, "bars": bars})


def _without_empty(entry: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entry.items() if value}
