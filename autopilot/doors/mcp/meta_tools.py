"""The door's own tools. Their texts are all that a model knows of how to use this node."""

from functools import cache
from typing import Any, cast

from autopilot.schemas import InputValidator

SEARCH, DESCRIBE, CALL, READ, GET_RESULT, CANCEL = NAMES = (
    "search_tools",
    "describe_tool",
    "call_tool",
    "call_read_only_tool",
    "get_result",
    "cancel_call",
)
DEFAULT_MATCHES = 10
MAX_SELECT_LENGTH = 1000

INSTRUCTIONS = (
    "These tools call APIs on behalf of this node's owner, who holds the credentials and sets the terms. "
    "Each has a letter: r reads, w writes, x cannot be undone. A call may wait for the owner's approval: "
    "you then get its id, and fetch the outcome with get_result. Do not send it again. "
    "If search_tools is listed, there are more tools than the list shows."
)

_TOOL = {"type": "string", "maxLength": 200, "description": "A tool's name, from search_tools."}
_ID = {"type": "string", "maxLength": 200, "description": "The id in the call's answer."}
_SELECT = {
    "type": "string",
    "maxLength": MAX_SELECT_LENGTH,
    "description": "A JMESPath expression, to get only part of a large output. A REST API's output is "
    "{status, headers, body}, so for example: body[:5].{id: id, title: title}",
}
_WAIT = {
    "type": "number",
    "minimum": 0,
    "description": "Wait at most this many seconds for the outcome. By default as long as the node allows.",
}
_CALL_FIELDS = {
    "name": _TOOL,
    "arguments": {
        "type": "object",
        "additionalProperties": True,
        "description": "The tool's input, as the input_schema from describe_tool asks.",
    },
    "select": _SELECT,
    "wait": _WAIT,
}
_READS = {"readOnlyHint": True}
_READS_HERE = {"readOnlyHint": True, "openWorldHint": False}


def _tool(name: str, description: str, fields: dict[str, Any], hints: dict[str, bool]) -> dict[str, Any]:
    schema = {
        "type": "object",
        "properties": fields,
        "required": [*fields][:1],
        "additionalProperties": False,
    }
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


DEFINITIONS = {
    SEARCH: _tool(
        SEARCH,
        "Find the tool for a job among all that you may use, best match first. Each has a letter: "
        "r reads, w writes, x cannot be undone. Then see describe_tool for its input.",
        {
            "query": {
                "type": "string",
                "maxLength": 500,
                "description": 'The job in a few English words, such as "refund a payment". '
                "Leave it empty to browse.",
            },
            "limit": {"type": "integer", "minimum": 1, "maximum": 100, "default": DEFAULT_MATCHES},
        },
        _READS_HERE,
    ),
    DESCRIBE: _tool(
        DESCRIBE,
        "A tool's description and input schema, and whether it is read-only.",
        {
            "name": _TOOL,
            "path": {
                "type": "string",
                "maxLength": 1000,
                "description": "Only this part of the schema, such as /properties/body.",
            },
        },
        _READS_HERE,
    ),
    CALL: _tool(
        CALL,
        "Call any tool by name. It may change things for good; for reads, prefer call_read_only_tool. "
        "If the answer says that the call waits, fetch its outcome with get_result.",
        _CALL_FIELDS,
        {"readOnlyHint": False, "destructiveHint": True},
    ),
    READ: _tool(
        READ, "Like call_tool, but refuses every tool that is not known to only read.", _CALL_FIELDS, _READS
    ),
    GET_RESULT: _tool(
        GET_RESULT,
        "The outcome of an earlier call, such as one that waited for approval, or a part of its output. "
        "It never runs anything again.",
        {
            "id": _ID,
            "select": _SELECT,
            "offset": {
                "type": "integer",
                "minimum": 0,
                "description": "Skip this many rows or characters of the list or text that `select` gives.",
            },
            "wait": _WAIT,
        },
        _READS_HERE,
    ),
    CANCEL: _tool(
        CANCEL,
        "Withdraw a call of yours that still waits, so that it never runs. One that has begun goes on.",
        {"id": _ID},
        {"readOnlyHint": False, "destructiveHint": False, "idempotentHint": True},
    ),
}


def checked_arguments(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Raises InputRefused."""
    given = _validator(name).mend(arguments)
    _validator(name).check(given)
    return cast(dict[str, Any], given)


@cache
def _validator(name: str) -> InputValidator:
    return InputValidator(DEFINITIONS[name]["inputSchema"])
