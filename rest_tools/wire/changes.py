"""Says how an operation differs between two versions of its document."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rest_tools.wire.fingerprints import fingerprint, pinned_source
from rest_tools.wire.media import json_text
from rwx.openapi import BrokenReference, Document, Operation

MAX_CHANGES = 20
_MAX_COMPARISONS = 20_000
_MAX_DEPTH = 40
_ABSENT = object()
_PROSE = ("summary", "description", "title", "example", "examples")


def describe_changes(
    old_document: Document, old_operation: Operation, new_document: Document, new_operation: Operation
) -> list[str]:
    """Short phrases, the broadest change first. Empty exactly when the fingerprints are equal."""
    if fingerprint(old_document, old_operation) == fingerprint(new_document, new_operation):
        return []
    old, new = _outline(old_document, old_operation), _outline(new_document, new_operation)
    changes = list(islice(_differences(old_document, old, new_document, new), MAX_CHANGES + 1))
    if len(changes) > MAX_CHANGES:
        changes[-1] = "and more"
    return changes or ["its definition was reworded or rearranged"]


def _outline(document: Document, operation: Operation) -> dict[str, Any]:
    outline: dict[str, Any] = {
        "method and path": operation.key,
        "OpenAPI version": ".".join(map(str, document.openapi)),
        "servers": list(operation.servers),
        "security": [{name: list(scopes) for name, scopes in each.items()} for each in operation.security],
        "security schemes": pinned_source(document, operation)["securitySchemes"],
        "operationId": operation.operation_id,
        "summary": operation.summary,
        "description": operation.description,
        "deprecated": operation.deprecated,
        "media types of its answers": list(operation.produces),
        "problem": operation.problem,
    }
    for parameter in operation.parameters:
        outline[f"{parameter.location} parameter {parameter.name}"] = {
            "required": parameter.required,
            "style": parameter.content.media_type if parameter.content else parameter.style,
            "explode": parameter.explode,
            "allowReserved": parameter.allow_reserved,
            "description": parameter.description,
            "schema": parameter.schema,
        }
    if body := operation.body:
        outline["body"] = {"required": body.required, "description": body.description} | {
            f"({content.media_type})": {
                "schema": content.schema,
                "encoding": {name: repr(how) for name, how in content.encoding.items()},
            }
            for content in body.contents
        }
    return outline


def _differences(old_document: Document, old: Any, new_document: Document, new: Any) -> Iterator[str]:
    pending: deque[tuple[tuple[str, ...], Any, Any]] = deque([((), old, new)])
    compared: dict[tuple[int, int], object] = {}
    while pending:
        path, before, after = pending.popleft()
        if len(compared) >= _MAX_COMPARISONS or len(path) > _MAX_DEPTH:
            yield "its schemas are too large to compare in full"
            return
        if isinstance(before, dict | list) and type(before) is type(after):
            if (id(before), id(after)) in compared:
                continue
            compared[id(before), id(after)] = (before, after)
            before, after = _members(old_document, before), _members(new_document, after)
        if isinstance(before, dict) and isinstance(after, dict):
            pending += (
                ((*path, key), before.get(key, _ABSENT), after.get(key, _ABSENT)) for key in before | after
            )
        elif before != after:
            yield _phrase(path, before, after)


def _members(document: Document, node: Any) -> Any:
    """An object with its reference followed, or a list of objects by position. Other lists stay whole."""
    if isinstance(node, list):
        by_position = node and all(isinstance(item, dict) for item in node)
        return {f"#{index + 1}": item for index, item in enumerate(node)} if by_position else node
    try:
        target = document.resolve(node) if isinstance(node.get("$ref"), str) else None
    except BrokenReference:
        return node
    return target | {key: node[key] for key in node if key != "$ref"} if isinstance(target, dict) else node


def _phrase(path: tuple[str, ...], before: Any, after: Any) -> str:
    subject = " ".join(step for step in path if step not in ("schema", "properties")) or path[-1]
    if before is _ABSENT:
        required = isinstance(after, dict) and after.get("required") is True
        shown = "" if isinstance(after, dict) or path[-1] in _PROSE else f": {_shown(after)}"
        return f"{subject} was added{' and is required' if required else shown}"
    if after is _ABSENT:
        return f"{subject} was removed"
    if path[-1] == "required" and isinstance(after, bool):
        return f"{subject.removesuffix(' required')} is now {'required' if after else 'optional'}"
    if path[-1] in _PROSE:
        return f"{subject} changed"
    return f"{subject} changed from {_shown(before)} to {_shown(after)}"


def _shown(value: Any) -> str:
    text = json_text(value)
    return text if len(text) <= 100 else f"{text[:100]}…"
