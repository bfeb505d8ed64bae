"""Checking a caller's input against the schema that was published."""

import json
from functools import lru_cache
from typing import Any, cast

from autopilot.models import Revision
from autopilot.schemas import InputValidator


def checked_input(revision: Revision, tool_input: object) -> dict[str, Any]:
    """Raises InputRefused. Every schema of these backends is that of an object."""
    _validator(revision.input_schema).check(tool_input)
    return cast(dict[str, Any], tool_input)


@lru_cache(maxsize=512)
def _validator(schema: str) -> InputValidator:
    return InputValidator(json.loads(schema))
