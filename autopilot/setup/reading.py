"""Reading a YAML file of ours, and telling on which line a mistake is."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match

from autopilot.errors import (
    BadEvidence,
    CallFailed,
    Conflict,
    Forbidden,
    InputRefused,
    Invalid,
    NotFound,
    TooLarge,
)
from autopilot.text import shorten, size_in_words, suggestion
from rwx.openapi import DocumentError
from rwx.openapi.yaml_values import read_yaml

MAX_SETUP_BYTES = 8 << 20
_TYPES = {
    "string": "text. Put it in quotes",
    "object": "a mapping, with a name and a colon on each line",
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}


class YamlFile:
    def __init__(self, name: str, data: bytes, schema: dict[str, Any]) -> None:
        self.name = name
        if len(data) > MAX_SETUP_BYTES:
            raise TooLarge(f"{name} is over {size_in_words(MAX_SETUP_BYTES)}.")
        try:
            self._text = data.decode(json.detect_encoding(data))
            self.content: dict[str, Any] = read_yaml(self._text)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Invalid(f"{name}, line {line}: This is not UTF-8 text. Save it as UTF-8.") from None
        except DocumentError as error:
            raise Invalid(f"{name}: {error.message}") from None
        if mistake := best_match(Draft202012Validator(schema).iter_errors(self.content)):
            path, problem = _explained(mistake)
            raise Invalid(f"{name}, line {self.line_of(path)}: {problem}")

    def section(self, name: str) -> dict[str, dict[str, Any]]:
        return {key: entry or {} for key, entry in (self.content.get(name) or {}).items()}

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """What is refused inside is a mistake in that part of the file."""
        try:
            yield
        except (Invalid, NotFound, Conflict, Forbidden, InputRefused, CallFailed, BadEvidence) as error:
            where = self.line_of([*path, *error.within])
            raise type(error)(f"{self.name}, line {where}: {error.message}", code=error.code) from None

    def line_of(self, path: Sequence[str | int]) -> int:
        """Of as much of the path as is written out."""
        node, line = yaml.compose(self._text.replace("\t", " "), Loader=yaml.CBaseLoader), 0
        for step in path:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(each, each) for each in node.value[step : step + 1]]
            else:
                found = (
                    [pair for pair in node.value if pair[0].value == step]
                    if isinstance(node, yaml.MappingNode)
                    else []
                )
            if not found:
                break
            key, node = found[0]
            line = key.start_mark.line
        return line + 1


def _explained(error: ValidationError) -> tuple[list[str | int], str]:
    """Never with the value, which may be a key typed in the place of its name."""
    path, rule = list(error.absolute_path), error.validator_value
    instance: Any = error.instance
    schema: Any = error.schema
    subject = next((shorten(step, 80) for step in reversed(path) if isinstance(step, str)), "The file")
    match error.validator, rule:
        case "additionalProperties", _:
            key = next(each for each in instance if each not in schema["properties"])
            return [
                *path,
                key,
            ], f"There is no setting {shorten(key, 80)} here.{suggestion(key, schema['properties'])}"
        case "required", list(names):
            return path, f"{subject} lacks {next(each for each in names if each not in instance)}."
        case "type", str(kind) | [kind, *_]:
            return path, f"{subject} must be {_TYPES[kind]}."
        case "enum", list(values):
            return path, f"{subject} must be one of {', '.join(filter(None, values))}."
        case "minimum" | "maximum", _:
            return path, f"{subject} must be between {schema['minimum']:,} and {schema['maximum']:,}."
        case "const", _:
            return path, f"This BNW reads version {rule} of the file, written as a plain number."
        case "minProperties" | "minItems", _:
            return path, f"{subject} needs at least one entry."
    return path, f"{subject} must be {schema.get('title', 'something else')}."
