"""An operation made ready to call: its input schema, and the request for an input."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast
from urllib.parse import parse_qsl, urlsplit

from autopilot.errors import InputRefused
from autopilot.schemas import InputValidator, field_name
from rest_tools.wire import media
from rest_tools.wire.binding import Binding, bad_fixed_value, fixed_value
from rest_tools.wire.bodies import BodyWriter, body_of
from rest_tools.wire.errors import NotShareable, Unsendable, refusing
from rest_tools.wire.headers import accept_for, header_value
from rest_tools.wire.parameters import Slot, slots_of
from rest_tools.wire.path_values import PathValues
from rest_tools.wire.query import check_names, query_pairs, whole_query
from rest_tools.wire.schema import Field, input_schema
from rest_tools.wire.styles import Pair
from rest_tools.wire.taken_names import METHOD_OVERRIDES, TakenNames
from rest_tools.wire.undeclared import ANY_BODY, EXTRA_QUERY, declared_names, extra_pairs
from rest_tools.wire.urls import PathTemplate
from rwx.openapi import Body, Document, DocumentError, Operation

_NO_BINDING = Binding()
_UNSENT_METHODS = {
    "TRACE": "TRACE sends the request back, credentials included",
    "CONNECT": "CONNECT opens a tunnel and is no call",
}


@dataclass(frozen=True, slots=True)
class WireRequest:
    """A request as it will be sent, but for credentials. The URL is escaped already."""

    method: str
    url: str
    headers: tuple[tuple[str, str], ...]
    body: bytes | None


@dataclass(slots=True)
class _Draft:
    path: dict[str, str] = field(default_factory=dict)
    query: list[Pair] = field(default_factory=list)
    headers: list[Pair] = field(default_factory=list)


def compile_operation(
    document: Document, operation: Operation, binding: Binding = _NO_BINDING
) -> "CompiledOperation":
    """Raises NotShareable, with the reason, if the operation cannot be called as its document says."""
    if reason := operation.problem or _UNSENT_METHODS.get(operation.method):
        raise NotShareable(reason)
    if not media.is_token(operation.method):
        raise NotShareable("its method is not a valid HTTP method")
    try:
        return CompiledOperation(document, operation, binding)
    except DocumentError as error:
        raise NotShareable(error.message) from None


class CompiledOperation:
    input_schema: dict[str, Any]
    """JSON Schema 2020-12. It shares parts with those of other operations: copy it to change it."""
    fixed: dict[str, str]
    """The entries of the binding's `fixed` that apply to this operation."""
    slashes: dict[str, str]
    """Likewise, of its `slashes`."""

    def __init__(self, document: Document, operation: Operation, binding: Binding) -> None:
        self._document = document
        self._binding = binding
        self._method, self._key = operation.method, operation.key
        self._query_names = {each.name for each in operation.parameters if each.location == "query"}
        self._template = PathTemplate(operation.path).leave_to_parameters(self._query_names)
        self.fixed = {}
        self._settled = _Draft()
        self._settled_on: dict[str, TakenNames] = {}  # By server.
        self._settled_fields: dict[str, Any] = {}
        if accept := accept_for(document, operation):
            self._settled.headers.append(("Accept", accept))

        body = body_of(document, operation)
        if body is None and binding.unchecked_body and operation.method in ("POST", "PUT", "PATCH"):
            body = ANY_BODY
        is_whole = any(each.location == "querystring" for each in operation.parameters)
        self._extra = [EXTRA_QUERY] if binding.extra_query and not is_whole else []
        others = {each.name for each in self._extra} | ({"body"} if body else set())
        slots = slots_of(operation, self._template, binding, others)
        self.slashes = {}
        self._path_values = PathValues(document, operation, self._template, self._chosen_slashes(slots))
        self._slots = [slot for slot in slots if not self._settle(slot)]
        if self._settled.path:
            try:
                self._check_path(
                    self._settled, [slot for slot in slots if slot.placeholder in self._settled.path]
                )
            except InputRefused as refusal:
                raise bad_fixed_value(refusal.message) from None
        if body is not None and document.openapi < (3, 0) and binding.fixed:
            body = self._settle_form_parameters(body)
        self._body = None if body is None else BodyWriter(document, body, checked=not binding.unchecked_body)
        fields = [
            Field(slot.name, slot.parameter.schema, slot.parameter.required, slot.parameter.description)
            for slot in {slot.name: slot for slot in self._slots}.values()
        ]
        fields += [*self._extra, self._body.field] if self._body else self._extra
        self.input_schema = input_schema(document, fields)

    def build(self, server: str, input: object) -> WireRequest:
        """Checks the input against the schema and every safety rule. Raises InputRefused."""
        self._validator.check(input)
        values = cast(Mapping[str, Any], input)
        if (settled := self._settled_on.get(server)) is None:
            settled = self._settled_on[server] = TakenNames(self._settled_names(server))
        draft = _Draft(dict(self._settled.path), list(self._settled.query), list(self._settled.headers))
        for slot in self._slots:
            if slot.name in values:
                self._fill(draft, slot, values[slot.name], settled)
        if self._extra and EXTRA_QUERY.name in values:
            draft.query += extra_pairs(values[EXTRA_QUERY.name], self._not_to_add(server))
        if self._body and self._body.is_unchecked and isinstance(values.get("body"), dict):
            taken = self._not_to_add(server)
            with refusing("body"):
                for name in filter(None, values["body"].keys() - self._body.declared.keys()):
                    taken.refuse(name)
        body = None
        if self._body is not None and self._settled_fields:
            values = {"body": values.get("body", {}) | self._settled_fields}
        if self._body is not None and "body" in values:
            content_type, body = self._body.write(values["body"], settled)
            draft.headers.append(("Content-Type", content_type))
        url = self._template.url(server, draft.path, draft.query)
        self._check_path(draft, self._slots)
        return WireRequest(self._method, url, tuple(draft.headers), body)

    @cached_property
    def _validator(self) -> InputValidator:
        return InputValidator(self.input_schema)

    @cached_property
    def _declared_names(self) -> TakenNames:
        return TakenNames(self._query_names)

    @cached_property
    def _all_declared(self) -> list[str]:
        credentials = (name for _, name in self._binding.credential_parameters)
        return [*declared_names(self._document, self._key), *self._template.placeholders, *credentials]

    def _not_to_add(self, server: str) -> TakenNames:
        return TakenNames([*self._settled_names(server), *self._all_declared])

    def _settled_names(self, server: str) -> list[str]:
        """What the provider or the document has set, and what would change the method."""
        return [
            *METHOD_OVERRIDES,
            *self._template.query_names,
            *(name for name, _ in self._settled.query),
            *self._settled.path,
            *(name for location, name in self._binding.credential_parameters if location == "query"),
            *(name for name, _ in parse_qsl(urlsplit(server).query, keep_blank_values=True)),
        ]

    def _fill(self, draft: _Draft, slot: Slot, value: Any, settled: TakenNames) -> None:
        parameter = slot.parameter
        with refusing(slot.name):
            if slot.placeholder is not None:
                draft.path[slot.placeholder] = self._path_values.write(slot.placeholder, parameter, value)
            elif parameter.location == "header":
                if value is not None or parameter.required:
                    draft.headers.append((parameter.name, header_value(parameter, value)))
            elif parameter.location == "query":
                pairs = query_pairs(parameter, value)
                check_names(parameter, pairs, settled, self._declared_names)
                draft.query += pairs
            else:
                draft.query += whole_query(self._document, slot.name, parameter, value, settled)

    def _check_path(self, draft: _Draft, slots: list[Slot]) -> None:
        try:
            self._path_values.check(draft.path)
        except Unsendable as fault:
            names = " and ".join(field_name([slot.name]) for slot in slots if slot.placeholder)
            raise InputRefused(f"The input's {names} {fault}.") from None

    def _chosen_slashes(self, slots: list[Slot]) -> dict[str, str]:
        chosen = {}
        for slot in slots:
            for key in (slot.parameter.name, f"path.{slot.parameter.name}"):
                if slot.placeholder and key in self._binding.slashes:
                    chosen[slot.placeholder] = self.slashes[key] = self._binding.slashes[key]
        return chosen

    def _typed(self, location: str, name: str) -> str | None:
        keys = self._binding.fixed_names(location, name)
        self.fixed |= {key: self._binding.fixed[key] for key in keys}
        return self._binding.fixed[keys[0]] if keys else None

    def _settle(self, slot: Slot) -> bool:
        typed = self._typed(slot.parameter.location, slot.parameter.name)
        if typed is None:
            return False
        value = fixed_value(self._document, slot.name, slot.parameter.schema, typed)
        try:
            self._fill(self._settled, slot, value, TakenNames(METHOD_OVERRIDES))
        except InputRefused as refusal:
            raise bad_fixed_value(refusal.message) from None
        return True

    def _settle_form_parameters(self, body: Body) -> Body:
        """Swagger calls the fields of a form parameters, so they can be fixed like the others."""
        if not body.form_parameters:
            return body
        (content,) = body.contents
        properties = content.schema["properties"]
        for name, schema in properties.items():
            if (typed := self._typed("formData", name)) is not None:
                self._settled_fields[name] = fixed_value(self._document, name, schema, typed)
        required = [name for name in content.schema["required"] if name not in self._settled_fields]
        left = {name: schema for name, schema in properties.items() if name not in self._settled_fields}
        content = replace(content, schema=content.schema | {"properties": left, "required": required})
        return replace(body, required=bool(required), contents=(content,))
