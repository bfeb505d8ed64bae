"""Decides, for each declared parameter, whether it can be sent and what the input calls it."""

from collections import Counter
from dataclasses import dataclass, replace

from rest_tools.wire import headers
from rest_tools.wire.binding import Binding
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.styles import STYLES
from rest_tools.wire.taken_names import METHOD_OVERRIDES, TakenNames
from rest_tools.wire.urls import PathTemplate
from rwx.openapi import Operation, Parameter

_TEXT = {"type": "string"}
_OVERRIDES = TakenNames(METHOD_OVERRIDES)
_PLAIN_STYLES = {"path": "simple", "header": "simple", "query": "form"}


@dataclass(frozen=True, slots=True)
class Slot:
    """A parameter that a caller or a fixed value fills."""

    name: str
    parameter: Parameter
    placeholder: str | None = None


def slots_of(operation: Operation, template: PathTemplate, binding: Binding, others: set[str]) -> list[Slot]:
    """`others` are the names of the input's fields that are no parameters."""
    slots = _path_slots(operation, template)
    slots += [
        Slot(parameter.name, parameter)
        for parameter in operation.parameters
        if parameter.location != "path" and _is_open(parameter, template, binding)
    ]
    # Before credentials are taken out, so that a field's name does not depend on how the tool was shared.
    names = Counter(name for name, _ in {(slot.name, slot.parameter.location) for slot in slots})
    clash = not others.isdisjoint(names) or any(count > 1 for count in names.values())
    return [
        Slot(
            f"{slot.parameter.location}.{slot.name}" if clash else slot.name,
            _styled(slot.parameter),
            slot.placeholder,
        )
        for slot in slots
        if not binding.is_added_by_sender(slot.parameter.location, slot.name)
    ]


def _path_slots(operation: Operation, template: PathTemplate) -> list[Slot]:
    """One for each placeholder: an undeclared one takes text."""
    declared = {
        parameter.name: parameter for parameter in operation.parameters if parameter.location == "path"
    }
    slots = []
    for placeholder in template.placeholders:
        # Gateways mark a placeholder as greedy with {name+}, {+name} or {*name}.
        parameter = declared.get(placeholder) or declared.get(placeholder.strip("+*"))
        parameter = parameter or Parameter(placeholder, "path", True, "simple", False, _TEXT)
        slots.append(Slot(parameter.name, parameter, placeholder))
    placed = {slot.name for slot in slots}
    for name in declared:
        if name not in placed:
            raise NotShareable(f"the path parameter {name} has no place in its path")
    return slots


def _is_open(parameter: Parameter, template: PathTemplate, binding: Binding) -> bool:
    name, location = parameter.name, parameter.location
    if location == "cookie":
        reason = f"it requires the cookie {name}, which only --secret-cookie can send"
    elif location == "header" and headers.is_set_by_node(name):
        return False
    elif location == "header" and headers.is_forbidden(name):
        reason = f"it requires the header {name}, which callers may not set"
    elif location == "query" and name in template.query_names:
        return False
    elif location == "query" and name in _OVERRIDES:
        reason = f"it requires the parameter {name}, which would let callers choose another method"
    else:
        return True
    if parameter.required and not binding.is_added_by_sender(location, name):
        raise NotShareable(reason)
    return False


def _styled(parameter: Parameter) -> Parameter:
    location = parameter.location
    if parameter.content or parameter.style in STYLES.get(location, ()):
        return parameter
    if location in _PLAIN_STYLES and parameter.style in _PLAIN_STYLES.values():
        # Generators mix these two up. Either way, what is meant is a value, or a list with commas.
        return replace(parameter, style=_PLAIN_STYLES[location], explode=False)
    raise NotShareable(f"the {location} parameter {parameter.name} cannot have the style {parameter.style}")
