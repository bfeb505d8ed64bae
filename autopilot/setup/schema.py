"""The set-up file's JSON Schema, made from the same options as the commands."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.invocations.retention import PERIOD_OPTIONS
from autopilot.models import Role
from autopilot.models.capabilities import LETTERS
from autopilot.options import Option
from autopilot.people.agents import AGENT_OPTIONS, PERSON
from autopilot.people.identities import NODE_OPTIONS
from autopilot.people.persons import PERSON_OPTIONS
from autopilot.setup.grants import GRANT_OPTIONS
from autopilot.setup.kinds import Kind, kind_of
from autopilot.setup.rules import RULE_OPTIONS

VERSION = 1
HOLDER_SECTIONS = {"agents": Role.AGENT, "contacts": Role.CONTACT, "devices": Role.DEVICE}
_TEXT = {"type": "string"}
# A title says in words what its pattern allows.
_NAME = _TEXT | {"pattern": "^[A-Za-z0-9_-]{1,64}$", "title": "up to 64 of A-Z, a-z, 0-9, _ and -"}
_SECRET = _TEXT | {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$", "title": "a secret's name, and never its value"}


def kinds_by_key() -> dict[str, tuple[str, Kind]]:
    return {kind_of(name).key: (name, kind_of(name)) for name in settings.BNW_KINDS}


def file_schema() -> dict[str, Any]:
    place = {"service": _TEXT, "tools": {"type": "array", "items": _TEXT, "description": "By default all."}}
    standing = {
        "grants": {"type": "array", "items": _object(place | _properties(GRANT_OPTIONS), "service")},
        "bars": {"type": "array", "items": _object(place, "service")},
    }
    node = _object({"card": _TEXT} | _properties(NODE_OPTIONS[1:]) | standing, "card")
    service = {
        "type": "object",
        "required": ["kind", "tools"],
        "properties": {"kind": {"enum": list(kinds_by_key())}},
        "allOf": [
            {"if": {"properties": {"kind": {"const": key}}, "required": ["kind"]}, "then": _service(kind)}
            for key, (_, kind) in kinds_by_key().items()
        ],
    }
    sections = {
        "version": {"const": VERSION},
        "node": _object(_properties(PERIOD_OPTIONS)),
        "services": _by_name(service),
        "people": _by_name(_object(_properties(PERSON_OPTIONS) | standing, "role")),
        "agents": _by_name(
            _object(_properties([PERSON, *AGENT_OPTIONS]) | standing) | {"type": ["object", "null"]}
        ),
        "contacts": _by_name(node),
        "devices": _by_name(node),
        "rules": _by_name(_object(_properties(RULE_OPTIONS), "on")),
    }
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "The set-up of a BNW node"}
    return head | _object(sections, "version")


def _service(kind: Kind) -> dict[str, Any]:
    own = _properties([*kind.tool_options, *TERMS_OPTIONS], nullable=True)
    tool = _object({"name": _NAME, "letter": {"enum": list(LETTERS)}} | own) | {"type": ["object", "null"]}
    tools = _by_name(tool) | {"type": "object", "minProperties": 1}
    return _object({"kind": {}} | _properties([*kind.options, *TERMS_OPTIONS]) | {"tools": tools})


def _object(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    needs = {"required": list(required)} if required else {}
    return {"type": "object", "properties": properties, **needs, "additionalProperties": False}


def _by_name(entry: dict[str, Any]) -> dict[str, Any]:
    return {"type": ["object", "null"], "additionalProperties": entry}


def _properties(options: Iterable[Option], *, nullable: bool = False) -> dict[str, Any]:
    """A tool's null does without a setting of its service."""
    return {each.name: _value(each, nullable) for each in options}


def _value(option: Option, nullable: bool) -> dict[str, Any]:
    text: dict[str, Any] = {"enum": list(option.choices)} if option.choices else _TEXT
    if option.metavar.endswith("SECRET"):
        text = _SECRET
    kinds: dict[str, dict[str, Any]] = {
        "flag": {"type": "boolean"},
        "integer": {"type": "integer"},
        "number": {"type": "number"},
        "texts": {"type": "array", "items": text},
        "pairs": {"type": "object", "additionalProperties": text},
    }
    schema = dict(kinds.get(option.kind, text))
    if option.range:
        schema |= {"minimum": option.range[0], "maximum": option.range[1]}
    if nullable:
        schema |= (
            {"enum": [*schema["enum"], None]} if "enum" in schema else {"type": [schema["type"], "null"]}
        )
    return {"description": f"{option.label}. {option.help}".strip(), **schema}
