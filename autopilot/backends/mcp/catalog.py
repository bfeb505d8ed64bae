"""A tool as its server defines it."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

from autopilot.errors import Invalid
from autopilot.net.redaction import REDACTED, redact
from autopilot.schemas import check_json, field_name
from autopilot.text import size_in_words

MAX_SCHEMA_BYTES = 256 * 1024
_MAX_NAME_LENGTH = 256
_HOLD_DATA = ("const", "default", "enum", "examples")


@dataclass(frozen=True)
class Definition:
    name: str
    title: str
    description: str
    input_schema: dict[str, Any]
    output_schema: dict[str, Any] | None
    read_only: bool | None
    destructive: bool | None
    unreadable: str = ""  # Why its schemas were left out.

    def redacted(self, secrets: Collection[str]) -> "Definition":
        """Descriptions and defaults are published, and a server may have put its settings in them."""
        try:
            check_json(self.input_schema, what="Its input schema")
            check_json(self.output_schema, what="Its output schema")
        except Invalid as error:
            return replace(self, input_schema={}, output_schema=None, unreadable=error.message).redacted(
                secrets
            )
        return Definition(*redact(list(vars(self).values()), secrets))

    @property
    def fingerprint(self) -> str:
        """Of the server's own words, so that reading them better one day stops no shared tool."""
        # Stored pins depend on this list. Changing it needs a new prefix, with this one still computed.
        facts = [self.name, self.title, self.description, self.input_schema, self.output_schema]
        text = json.dumps([*facts, self.read_only, self.destructive], sort_keys=True, separators=(",", ":"))
        return f"v1:{hashlib.sha256(text.encode()).hexdigest()}"

    @property
    def claimed_letter(self) -> str | None:
        """What its annotations amount to, if it has any. The server's word, which nothing has checked."""
        if self.read_only is None and self.destructive is None:
            return None
        if self.read_only and not self.destructive:
            return "r"
        return "w" if self.destructive is False else "x"

    @property
    def summary(self) -> str:
        return self.description.strip().partition("\n")[0].partition(". ")[0] or self.title or self.name

    @property
    def schema(self) -> dict[str, Any]:
        """The input schema as JSON Schema 2020-12."""
        return {key: value for key, value in _upgraded(self.input_schema).items() if key != "$schema"}

    @property
    def fault(self) -> str:
        """Why it cannot be shared, or empty. Ask once it is redacted."""
        from jsonschema import Draft202012Validator

        if self.unreadable:
            return self.unreadable
        if not (self.name.isprintable() and 0 < len(self.name) <= _MAX_NAME_LENGTH) or REDACTED in self.name:
            return "Its name is empty or too long, or holds a control character or a secret."
        if len(json.dumps(self.input_schema)) > MAX_SCHEMA_BYTES:
            return f"Its input schema is over {size_in_words(MAX_SCHEMA_BYTES)}."
        for problem in Draft202012Validator(Draft202012Validator.META_SCHEMA).iter_errors(self.schema):
            return f"Its input schema is not valid JSON Schema, at {field_name(problem.absolute_path)}."
        return ""


def _upgraded(node: Any, *, names: bool = False) -> Any:
    """Many servers write draft 7, which spells tuples differently. `names`: the keys are not keywords."""
    if isinstance(node, list):
        return [_upgraded(item) for item in node]
    if not isinstance(node, dict):
        return node
    if names:
        return {key: _upgraded(value) for key, value in node.items()}
    schema = {
        key: value
        if key in _HOLD_DATA
        else _upgraded(value, names=key in ("properties", "definitions", "$defs"))
        for key, value in node.items()
    }
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema["items"]
        schema["items"] = schema.pop("additionalItems", {})
    return schema
