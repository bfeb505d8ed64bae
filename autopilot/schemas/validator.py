from functools import cached_property
from itertools import islice
from typing import Any

from autopilot.errors import InputRefused, Invalid
from autopilot.schemas import messages
from autopilot.schemas.allowance import Exhausted
from autopilot.schemas.checking import Check
from autopilot.schemas.mending import mended
from autopilot.schemas.nodes import Node, root_of
from autopilot.schemas.values import check_json, place_of

_MAX_FAULTS_TOLD = 3


class InputValidator:
    """Checks inputs against one JSON Schema 2020-12. Keep it: the first check is the slow one."""

    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema

    def check(self, value: object) -> None:
        """Raises InputRefused, naming the field and the rule."""
        told: list[str] = []
        try:
            check = Check(check_json(value, what="the input"))
            for fault in islice(check.faults(self._root, value), _MAX_FAULTS_TOLD):
                told.append(messages.explain(check, fault))
        except Exception as error:
            told.append(_why_unchecked(error, value))
        if told:
            raise InputRefused(" ".join(dict.fromkeys(told)))

    def mend(self, value: object) -> object:
        """The input with each invalid value that has just one valid reading replaced by it.

        An input that uses up its allowance here is refused here, so that it cannot spend a second one.
        """
        try:
            check = Check(check_json(value, what="the input"))
            return value if check.fits(self._root, value) else mended(check, self._root, value)
        except Exhausted as error:
            raise InputRefused(_why_unchecked(error, value)) from None
        except Exception:  # It stops the check too, which says why.
            return value

    @cached_property
    def _root(self) -> Node:
        return root_of(self._schema)


def _why_unchecked(error: Exception, value: object) -> str:
    from referencing.exceptions import Unresolvable

    match error:
        case Invalid():
            return error.message
        case Exhausted(args=(pattern, text)):
            field = messages.subject(place_of(text, value) or ())
            return f"{field} takes too long to match against {pattern[:300]} (pattern)."
        case Exhausted():
            return "The input takes too long to check against the tool's schema. Send it in smaller parts."
        case RecursionError():
            return "The input cannot be checked: the tool's schema refers to itself too deeply."
        case Unresolvable():
            return "The input cannot be checked: the tool's schema has a $ref that leads outside it."
    # Schemas come from other servers too, and a malformed one may raise anything.
    return "The input cannot be checked: the tool's schema is not valid JSON Schema 2020-12."
