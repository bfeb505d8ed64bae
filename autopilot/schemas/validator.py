import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from autopilot.errors import InputRefused, Invalid
from autopilot.schemas.values import check_json, compact_json

_BASE_SECONDS = 1.0
_SECONDS_PER_VALUE = 0.0002
_MAX_SECONDS = 10.0
_MAX_FAULTS_TOLD = 3


class InputValidator:
    """Checks inputs against one JSON Schema 2020-12. Keep it: the first check is the slow one."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema

    def check(self, value: object) -> None:
        """Raises InputRefused, naming the field and the rule."""
        try:
            check_json(value, what="the input")
        except Invalid as error:
            raise InputRefused(error.message) from None
        if faults := self._faults(value):
            raise InputRefused(" ".join(dict.fromkeys(faults)))

    def mend(self, value: object) -> object:
        """The input with each invalid value that has just one valid reading replaced by it. See Mender."""
        from autopilot.schemas.mending import Mender

        validator = self._validator
        # Whatever stops this stops the check too, which says why.
        with suppress(Exception):
            check_json(value, what="the input")
            _start_check(len(compact_json(value)) // 2)  # Any text may turn out to hold values.
            return Mender(validator).mended(value, validator.schema)
        return value

    def _faults(self, value: object) -> list[str]:
        from referencing.exceptions import Unresolvable

        from autopilot.schemas import keywords, messages

        validator = self._validator
        _start_check(sum(1 for _ in _places(value)))
        try:
            return [
                messages.explain(error) for error in islice(validator.iter_errors(value), _MAX_FAULTS_TOLD)
            ]
        except keywords.RunawayPattern as runaway:
            path = next((path for path, found in _places(value) if found is runaway.text), ())
            return [
                f"{messages.subject(path)} takes too long to match against {runaway.pattern[:300]} (pattern)."
            ]
        except keywords.OutOfTime:
            return ["The input takes too long to check against the tool's schema."]
        except RecursionError:
            return ["The input cannot be checked: the tool's schema refers to itself too deeply."]
        except Unresolvable:
            return ["The input cannot be checked: the tool's schema has a $ref that leads outside it."]
        except Exception:
            # Schemas come from other servers too, and on a malformed one jsonschema may raise anything.
            return ["The input cannot be checked: the tool's schema is not valid JSON Schema 2020-12."]

    @cached_property
    def _validator(self) -> Any:
        from referencing import Registry

        from autopilot.schemas.keywords import Validator

        # Without a registry of its own, jsonschema fetches remote references.
        return Validator(_without_dialects(self._schema), registry=Registry())


def _start_check(values: int) -> None:
    from autopilot.schemas import keywords

    seconds = min(_BASE_SECONDS + _SECONDS_PER_VALUE * values, _MAX_SECONDS)
    keywords.current.set(keywords.Check(deadline=time.thread_time() + seconds))


def _without_dialects(node: Any) -> Any:
    """A `$schema` would make jsonschema switch to its stock validator, which has no time limits."""
    if isinstance(node, list):
        return [_without_dialects(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _without_dialects(value)
        for key, value in node.items()
        if key != "$schema" or not isinstance(value, str)
    }


def _places(
    value: object, path: tuple[str | int, ...] = ()
) -> Iterator[tuple[tuple[str | int, ...], object]]:
    yield path, value
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _places(child, (*path, step))
