"""Reads callers' JSON and checks it against a tool's input schema."""

from autopilot.schemas.decimals import json_text, load_exact
from autopilot.schemas.patterns import PATTERN_KEYWORD, pattern_keyword
from autopilot.schemas.validator import InputValidator
from autopilot.schemas.values import (
    check_json,
    compact_json,
    field_name,
    read_json,
    read_signed_json,
)

AGENT_SCHEMA_BYTES = 16 * 1024
"""The largest input schema, as compact JSON, that agents are given as a native tool."""

__all__ = [
    "AGENT_SCHEMA_BYTES",
    "PATTERN_KEYWORD",
    "InputValidator",
    "check_json",
    "compact_json",
    "field_name",
    "json_text",
    "load_exact",
    "pattern_keyword",
    "read_json",
    "read_signed_json",
]
