"""Part of a JSON answer, by a JMESPath expression, within a budget of work.

A few characters such as `[@,@]|[@,@]` double a value at each step, so whatever an expression builds is
charged by its whole size.
"""

from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError, JMESPathTypeError
from jmespath.functions import Functions, signature
from jmespath.visitor import Options, TreeInterpreter

from autopilot.errors import Invalid
from autopilot.text import shorten

MAX_STEPS = 1_000_000
_CHARACTERS_PER_STEP = 16
_BYTES_PER_FURTHER_STEP = 4
_BUILDERS = frozenset({"multi_select_list", "multi_select_dict", "literal", "function_expression"})


class Selection:
    def __init__(self, expression: str) -> None:
        self.expression = expression
        try:
            self._tree = jmespath.compile(expression).parsed
        except (ValueError, RecursionError) as error:
            raise _refusal(f"is not a JMESPath expression: {_cause(error)}") from None

    def may_read(self, member: str) -> bool:
        """False only if it plainly starts from other members, as `file.size` and `[status, headers]` do."""
        return _may_read(self._tree, member)

    def of(self, value: object, size: int = 0) -> object:
        """A value of more bytes is allowed more work."""
        try:
            return _Interpreter(MAX_STEPS + size // _BYTES_PER_FURTHER_STEP).visit(self._tree, value)
        except JMESPathTypeError as error:  # Its own message holds the whole value.
            wanted = " or ".join(error.expected_types)
            raise _refusal(f"gives {error.function_name}() {error.actual_type}, not {wanted}") from None
        except (JMESPathError, ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise _refusal(f"cannot be applied to this output: {_cause(error)}") from None


class _Budget:
    def __init__(self, steps: int) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise _refusal("takes too much work. Ask for less")

    def spend_size_of(self, value: object) -> None:
        pending = [value]
        while pending:
            each = pending.pop()
            if isinstance(each, dict):
                pending += [*each, *each.values()]
            elif isinstance(each, list):
                pending += each
            self.spend(1 + len(each) // _CHARACTERS_PER_STEP if isinstance(each, str) else 1)


class _Functions(Functions):
    def __init__(self, budget: _Budget) -> None:
        self._budget = budget

    @signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, texts: list[str]) -> str:
        self._budget.spend(len(separator) * len(texts) // _CHARACTERS_PER_STEP)
        return separator.join(texts)


class _Interpreter(TreeInterpreter):
    def __init__(self, steps: int) -> None:
        self._budget = _Budget(steps)
        super().__init__(Options(custom_functions=_Functions(self._budget)))

    def visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().visit(node, *args, **kwargs)
        self._budget.spend(1)
        if node["type"] in _BUILDERS:
            self._budget.spend_size_of(result)
        return result


def _may_read(node: Any, member: str) -> bool:
    match node["type"]:
        case "field":
            return bool(node["value"] == member)
        case "subexpression" | "key_val_pair":
            return _may_read(node["children"][0], member)
        case "multi_select_list" | "multi_select_dict":
            return any(_may_read(child, member) for child in node["children"])
    return True


def _cause(error: Exception) -> str:
    return shorten(str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(".:"), 200)


def _refusal(fault: str) -> Invalid:
    return Invalid(f"`select` {fault}.", code="bad_select")
