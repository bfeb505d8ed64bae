"""Walks `paths`. Whatever is wrong with one operation becomes its `problem` and harms no other."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rwx.openapi.errors import BrokenReference, DocumentError
from rwx.openapi.fields import flag, mapping, required_mapping, sequence, text, texts
from rwx.openapi.inputs import declared_parameters, read_body, read_parameter
from rwx.openapi.limits import MAX_INPUTS, MAX_OPERATIONS
from rwx.openapi.model import Body, Operation, Parameter
from rwx.openapi.references import References
from rwx.openapi.security import read_requirements
from rwx.openapi.servers import openapi_servers, swagger_servers
from rwx.openapi.swagger import read_swagger_inputs

METHODS = frozenset({"GET", "PUT", "POST", "DELETE", "OPTIONS", "HEAD", "PATCH", "TRACE", "QUERY"})
_SUCCESSES = ("200", "201", "202", "2XX")


class OperationReader:
    def __init__(
        self, raw: dict[str, Any], references: References, url: str | None, *, swagger: bool
    ) -> None:
        self._raw = raw
        self._references = references
        self._url = url
        self._swagger = swagger
        self._security = read_requirements(raw.get("security"))
        self.servers = self._servers_of(raw) or self._default_servers()
        self.operations: dict[str, Operation] = {}
        self._inputs_read = 0
        self.unread_paths: dict[str, str] = {}
        for path, node in mapping(raw.get("paths")).items():
            if not path.startswith("x-"):
                self._read_path(path, node)

    def _default_servers(self) -> tuple[str, ...]:
        if self._swagger:
            return swagger_servers(self._raw, None, self._url)
        return openapi_servers([{"url": "/"}], self._url) if self._url else ()

    def _servers_of(self, owner: dict[str, Any]) -> tuple[str, ...]:
        if self._swagger and owner.get("schemes") and "servers" not in owner:
            return swagger_servers(self._raw, owner["schemes"], self._url)
        return openapi_servers(owner.get("servers"), self._url)

    def _read_path(self, path: str, node: Any) -> None:
        written = mapping(node)
        try:
            item = required_mapping(self._references.resolve(node) or {}, "the path item") | written
        except DocumentError as error:
            self.unread_paths[path] = error.message
            item = written
        inline = {id(source) for _, source in _methods(written) if isinstance(source, dict)}
        for method, source in _methods(item):
            operation = self._operation(method, path, item, source, inline=id(source) in inline)
            if operation.key in self.operations:
                operation = replace(operation, problem="the document defines it twice")
            elif path in self.unread_paths:
                operation = replace(operation, problem=self.unread_paths[path])
            self.operations[operation.key] = operation
            self._inputs_read += len(operation.servers) + len(operation.security) + len(operation.tags)
            # A path's `$ref` can give one long text to every operation.
            self._inputs_read += (len(operation.summary) + len(operation.description)) // 100
            self._check_size()

    def _check_size(self) -> None:
        """A few lines of `$ref`s can stand for millions of operations and parameters."""
        if len(self.operations) > MAX_OPERATIONS or self._inputs_read > MAX_INPUTS:
            raise DocumentError(
                f"The document is too large: the limit is {MAX_OPERATIONS:,} operations, "
                f"with {MAX_INPUTS:,} parameters, media types, servers, tags and security rules among them.",
                code="too_large",
            )

    def _operation(
        self, method: str, path: str, item: dict[str, Any], node: Any, *, inline: bool
    ) -> Operation:
        source, problem = mapping(node), None
        parameters: tuple[Parameter, ...] = ()
        body = None
        try:
            source = required_mapping(self._references.resolve(node), "its definition")
            parameters, body = self._inputs(item, source)
            self._inputs_read += sum(1 + len(content.encoding) for content in body.contents) if body else 0
        except DocumentError as error:
            problem = error.message
        return Operation(
            method=method,
            path=path,
            operation_id=text(source.get("operationId")).strip() or None,
            summary=text(source.get("summary")),
            description=text(source.get("description")),
            tags=texts(source.get("tags")),
            deprecated=flag(source.get("deprecated")),
            servers=self._servers_of(source) or self._servers_of(item) or self.servers,
            security=read_requirements(source["security"]) if "security" in source else self._security,
            parameters=parameters,
            body=body,
            produces=self._produces(source),
            problem=problem,
            source=source,
            path_item=item,
            inline=inline,
        )

    def _produces(self, source: dict[str, Any]) -> tuple[str, ...]:
        if self._swagger:
            found = list(texts(source.get("produces", self._raw.get("produces"))))
        else:
            found = []
            responses = mapping(source.get("responses"))
            for status in _SUCCESSES:
                with suppress(BrokenReference):  # It costs nothing: answers are passed on unchecked.
                    found += mapping(mapping(self._references.resolve(responses.get(status))).get("content"))
        self._inputs_read += len(found)
        return tuple(dict.fromkeys(found))

    def _inputs(
        self, item: dict[str, Any], source: dict[str, Any]
    ) -> tuple[tuple[Parameter, ...], Body | None]:
        self._inputs_read += len(sequence(item.get("parameters"))) + len(sequence(source.get("parameters")))
        declared = declared_parameters(self._references, item, source)
        if self._swagger:
            return read_swagger_inputs(declared, texts(source.get("consumes", self._raw.get("consumes"))))
        parameters = tuple(read_parameter(parameter, self._references) for parameter in declared)
        return parameters, read_body(source.get("requestBody"), self._references)


def _methods(item: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for field, source in item.items():
        if field.upper() in METHODS:
            yield field.upper(), source
    for method, source in mapping(item.get("additionalOperations")).items():
        yield method.upper(), source
