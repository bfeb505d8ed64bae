"""Applies a JSON Schema 2020-12 to a value, within an allowance of work.

Schemas and inputs both come from strangers. Python's validators count no work, match patterns with no time
limit and can take exponential time on a recursive union, so the walk is ours. `referencing` resolves `$ref`s.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import count, repeat
from typing import Any, NamedTuple

from autopilot.schemas.allowance import Allowance, Exhausted
from autopilot.schemas.assertions import ASSERTIONS, prepared
from autopilot.schemas.nodes import Node
from autopilot.schemas.values import Size

Path = tuple[str | int, ...]
# A subschema, the value that it applies to, and the step to that value unless it is the same one.
Part = tuple[Any, Any, str | int | None]
UNKNOWN_FIELD = ("additionalProperties", "unevaluatedProperties")
_WORTH_REMEMBERING = 50  # steps


def _plan(node: Node, kind: type) -> tuple[list[Any], list[Any]]:
    """The keywords that test such a value, and those that apply subschemas to it."""
    if kind in node.plans:
        return node.plans[kind]
    rules = {} if node.schema is True else {"not": True} if node.schema is False else node.schema
    tests = [
        (keyword, test, prepared(keyword, rule))
        for keyword, test, rule in _applying(_TESTS, rules, kind)
        if not (keyword == "type" and kind in prepared(keyword, rule))
    ]
    appliers = _applying(_APPLIERS, rules, kind)
    return node.plans.setdefault(kind, (tests, appliers))


def _applying(table: dict[str, tuple[Any, Any]], rules: dict[str, Any], kind: type) -> list[Any]:
    kind = object if kind is bool else kind  # To Python it is a number.
    return [
        (keyword, table[keyword][1], rule)
        for keyword, rule in rules.items()
        if keyword in table and issubclass(kind, table[keyword][0])
    ]


class Fault(NamedTuple):
    path: Path
    keyword: str
    node: Node  # the schema that has the keyword
    value: Any
    reached_by: str  # the keyword that took the last step of the path

    @property
    def rule(self) -> Any:
        return self.node.schema.get(self.keyword) if isinstance(self.node.schema, dict) else None


class Check(Allowance):
    """The check of one input."""

    def __init__(self, size: Size) -> None:
        super().__init__(size)
        # Without this, each alternative of a recursive union walks the same value again.
        self._known: dict[tuple[Node, int], tuple[bool, Any]] = {}

    def fits(self, node: Node, value: Any) -> bool:
        """Runs for every value of every input, so it is written for speed."""
        tests, appliers = node.plans.get(type(value)) or _plan(node, type(value))
        before = self.left
        self.left = before - 1 - len(tests) // 2
        if before < 0:
            raise Exhausted
        if node.is_costly and (known := self._known.get((node, id(value)))):
            return known[0]
        for _, test, rule in tests:
            if not test(self, node, rule, value):
                fits = False
                break
        else:
            fits = not appliers or self._parts_fit(node, value, appliers)
        if before - self.left > _WORTH_REMEMBERING:
            node.is_costly = True
            self._known[node, id(value)] = fits, value  # Holding the value keeps its id from being reused.
        return fits

    def _parts_fit(self, node: Node, value: Any, appliers: list[Any]) -> bool:
        for _, parts, rule in appliers:
            for schema, part, _ in parts(self, node, rule, value):
                if not self.fits(node.inner(schema), part):
                    return False
        return True

    def faults(self, node: Node, value: Any, path: Path = (), reached_by: str = "") -> Iterator[Fault]:
        if self.fits(node, value):
            return
        self.spend(5)
        tests, appliers = node.plans[type(value)]
        for keyword, test, rule in tests:
            if keyword == "required":
                yield from (Fault((*path, n), keyword, node, value, "") for n in rule if n not in value)
            elif not test(self, node, rule, value):
                yield Fault(path, keyword, node, value, reached_by)
        for keyword, parts, rule in appliers:
            for schema, part, step in parts(self, node, rule, value):
                place = (path, reached_by) if step is None else ((*path, step), keyword)
                if schema is False:
                    yield Fault(place[0], keyword, node, part, place[1])
                else:
                    yield from self.faults(node.inner(schema), part, *place)

    def cures(self, fault: Fault, other: Any) -> bool:
        """Whether another value would pass the keyword that was broken."""
        tests = _plan(fault.node, type(other))[0]
        return all(test(self, fault.node, rule, other) for key, test, rule in tests if key == fault.keyword)

    def failed_forms(self, fault: Fault) -> list[Node]:
        """The alternatives of an anyOf or oneOf, if the fault is that none fits."""
        if fault.keyword not in ("anyOf", "oneOf") or _any_of(self, fault.node, fault.rule, fault.value):
            return []
        return list(map(fault.node.inner, fault.rule))

    def fitting(self, node: Node, forms: Iterable[Any], value: Any) -> Iterator[Node]:
        return (form for form in map(node.inner, forms) if self.fits(form, value))

    def evaluated(self, node: Node, value: Any, *, is_asking: bool = False) -> set[str | int]:
        """The members or items that some keyword of the schema speaks of."""
        self.spend(1 + len(value))
        schema, found = node.schema, set[str | int]()
        if not isinstance(schema, dict):
            return found
        forms = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("if", False)]
        for keyword, parts, rule in _plan(node, type(value))[1]:
            if not (is_asking and keyword.startswith("unevaluated")):
                for inner, part, step in parts(self, node, rule, value):
                    forms += [inner] if step is None and part is value else ()
                    found.update(() if step is None else [step])
        if "contains" in schema and isinstance(value, list):
            found.update(_contained(self, node, value))
        return found.union(*(self.evaluated(form, value) for form in self.fitting(node, forms, value)))


def _contained(check: Check, node: Node, items: list[Any]) -> list[int]:
    wanted = node.inner(node.schema["contains"])
    return [index for index, item in enumerate(items) if check.fits(wanted, item)]


def _contains(check: Check, node: Node, _: Any, items: list[Any]) -> bool:
    least, most = node.schema.get("minContains", 1), node.schema.get("maxContains", len(items))
    return bool(least <= len(_contained(check, node, items)) <= most)


def _any_of(check: Check, node: Node, forms: list[Any], value: Any) -> bool:
    return any(check.fitting(node, forms, value))


def _one_of(check: Check, node: Node, forms: list[Any], value: Any) -> bool:
    fitting = check.fitting(node, forms, value)
    return any(fitting) and not any(fitting)


def _properties(check: Check, node: Node, declared: dict[str, Any], value: Any) -> list[Part]:
    check.left -= len(value) // 16
    names = declared.keys()
    return [(declared[name], member, name) for name, member in value.items() if name in names]


def _pattern_properties(check: Check, node: Node, patterns: dict[str, Any], value: Any) -> Iterator[Part]:
    for pattern, schema in patterns.items():
        yield from ((schema, member, name) for name, member in value.items() if check.matches(pattern, name))


def _additional_properties(check: Check, node: Node, schema: Any, value: Any) -> Iterator[Part]:
    declared, patterns = node.schema.get("properties", ()), node.schema.get("patternProperties", ())
    check.left -= len(value) // 16
    for name in value:
        if name not in declared and not (patterns and any(check.matches(each, name) for each in patterns)):
            yield schema, value[name], name


def _items(check: Check, node: Node, schema: Any, items: list[Any]) -> Iterable[Part]:
    places = range(len(node.schema.get("prefixItems", ())), len(items))
    return zip(repeat(schema), map(items.__getitem__, places), places)


def _unevaluated(check: Check, node: Node, schema: Any, value: Any) -> Iterator[Part]:
    evaluated = check.evaluated(node, value, is_asking=True)
    steps = value if isinstance(value, dict) else range(len(value))
    return ((schema, value[step], step) for step in steps if step not in evaluated)


def _dependent_schemas(check: Check, node: Node, schemas: dict[str, Any], value: Any) -> list[Part]:
    check.left -= len(schemas) // 16
    return [(schema, value, None) for name, schema in schemas.items() if name in value]


def _branch(check: Check, node: Node, condition: Any, value: Any) -> list[Part]:
    branch = "then" if check.fits(node.inner(condition), value) else "else"
    return [(node.schema.get(branch, True), value, None)]


def _reference(check: Check, node: Node, reference: str, value: Any) -> list[Part]:
    return [(node.target(reference), value, None)]


_TESTS: dict[str, tuple[Any, Callable[[Check, Node, Any, Any], object]]] = {
    **ASSERTIONS,
    "anyOf": (object, _any_of),
    "oneOf": (object, _one_of),
    "not": (object, lambda check, node, schema, value: not check.fits(node.inner(schema), value)),
    "contains": (list, _contains),
}
_APPLIERS: dict[str, tuple[type, Callable[[Check, Node, Any, Any], Iterable[Part]]]] = {
    "$ref": (object, _reference),
    "$dynamicRef": (object, _reference),
    "allOf": (object, lambda check, node, schemas, value: zip(schemas, repeat(value), repeat(None))),
    "if": (object, _branch),
    "properties": (dict, _properties),
    "patternProperties": (dict, _pattern_properties),
    "additionalProperties": (dict, _additional_properties),
    "unevaluatedProperties": (dict, _unevaluated),
    "propertyNames": (dict, lambda check, node, schema, value: zip(repeat(schema), value, repeat(None))),
    "dependentSchemas": (dict, _dependent_schemas),
    "prefixItems": (list, lambda check, node, schemas, items: zip(schemas, items, count(), strict=False)),
    "items": (list, _items),
    "unevaluatedItems": (list, _unevaluated),
}
