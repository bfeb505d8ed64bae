"""`describe_tool`: a schema that is too large comes in outline, and is opened by path."""

from itertools import count
from typing import Any

from autopilot.doors.mcp.fitting import first_part, size_of
from autopilot.doors.mcp.tools import AgentTool
from autopilot.errors import NotFound
from autopilot.text import shorten, suggestion

_NOTE = 'This is an outline. Where it has {"path": …}, describe_tool with that `path` gives the part.'
_SMALL_BYTES = 120  # Such a part is hardly longer than its path.


def described(tool: AgentTool, path: str, max_bytes: int | None) -> dict[str, Any]:
    whole: dict[str, Any] = tool.as_json()
    path = "".join(f"/{step}" for step in path.removeprefix("#").split("/") if step)
    if path:
        whole = {"name": tool.name, "path": path, "input_schema": _at(whole["input_schema"], path)}
    if max_bytes is None or size_of(whole) <= max_bytes:
        return whole
    schema = whole.pop("input_schema")
    whole = dict(first_part(whole, max_bytes // 3)[0]) | {"note": _NOTE}
    room = max_bytes - size_of(whole) - 200
    best = _folded(schema, path, 1)
    for depth in count(2):
        deeper = _folded(schema, path, depth)
        if size_of(deeper) > room or deeper == best:
            break
        best = deeper
    if size_of(best) > room:  # Very many members, of which the names matter most.
        best, rests = first_part(list(schema) if isinstance(schema, dict) else schema, room)
        whole["note"] = (
            f"Only its {'first ' if rests else ''}members are named. Add one to `path` to open it."
        )
    return whole | {"input_schema": best}


def _at(schema: Any, path: str) -> Any:
    for step in path.split("/")[1:]:
        members, name = _members(schema), step.replace("~1", "/").replace("~0", "~")
        if name not in members:
            raise NotFound(f"The schema has no {shorten(name, 80)} at that path.{suggestion(name, members)}")
        schema = members[name]
    return schema


def _members(value: object) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(index): each for index, each in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _folded(value: Any, path: str, depth: int) -> Any:
    if not isinstance(value, dict | list) or size_of(value) <= _SMALL_BYTES:
        return shorten(value, 300) if isinstance(value, str) else value
    if not depth:
        return {"path": path}
    members = {
        name: _folded(each, f"{path}/{name.replace('~', '~0').replace('/', '~1')}", depth - 1)
        for name, each in _members(value).items()
    }
    return members if isinstance(value, dict) else list(members.values())
