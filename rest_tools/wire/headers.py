"""Which headers a caller may fill in, and with what."""

from contextlib import suppress
from typing import Any

from rest_tools.wire.errors import Unsendable
from rest_tools.wire.media import JSON, essence, is_json, is_media_type, is_token, json_text, plain_text
from rest_tools.wire.styles import escape_nothing, expand
from rest_tools.wire.taken_names import METHOD_OVERRIDES
from rwx.openapi import BrokenReference, Document, Operation, Parameter

# The node writes these itself, so an operation that requires one can still be called.
_SET_BY_NODE = frozenset(
    {"host", "authorization", "accept", "accept-encoding", "content-type", "content-length"}
)
_HOP_BY_HOP = ("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "http2-settings")
# With these a proxy or a framework sends the request on to another host, path or method.
_REROUTING = ("forwarded", "x-host", "x-original-host", "x-original-url", "x-rewrite-url", *METHOD_OVERRIDES)
_FORBIDDEN = frozenset({"cookie", "expect", *_HOP_BY_HOP, *_REROUTING})


def canonical(name: str) -> str:
    """CGI and its heirs cannot tell X_Key from x-key."""
    return name.lower().replace("_", "-")


def is_set_by_node(name: str) -> bool:
    return canonical(name) in _SET_BY_NODE


def is_forbidden(name: str) -> bool:
    folded = canonical(name)
    return folded in _FORBIDDEN or folded.startswith(("proxy-", "x-forwarded-")) or not is_token(name)


def accept_for(document: Document, operation: Operation) -> str | None:
    """JSON, where the API has other answers too: left to choose, many pick XML. None stands for */*."""
    listed = _listed_accepts(document, operation)
    offered = [kind for kind in listed or operation.produces if is_media_type(kind) and "*" not in kind]
    if not listed and all(map(is_json, offered)):
        return None
    candidates = offered if listed else filter(is_json, offered)
    return min(candidates, key=lambda kind: (not is_json(kind), essence(kind) != JSON), default=None)


def _listed_accepts(document: Document, operation: Operation) -> list[str]:
    """OpenAPI says to ignore a parameter called Accept, but an API that lists its values means them."""
    for parameter in operation.parameters:
        if parameter.location == "header" and canonical(parameter.name) == "accept":
            with suppress(BrokenReference):
                match document.resolve(parameter.schema):
                    case {"enum": list(choices)}:
                        return [choice for choice in choices if isinstance(choice, str)]
    return []


def header_value(parameter: Parameter, value: Any) -> str:
    if parameter.content is None:
        text = expand(parameter.name, value, parameter.style, parameter.explode, escape_nothing)
    elif is_json(parameter.content.media_type):
        text = json_text(value, ascii_only=True)
    else:
        text = plain_text(value)
    if not text.isascii():
        raise Unsendable("is a header, which can hold only ASCII characters")
    if not text.isprintable():
        raise Unsendable("is a header, which cannot hold control characters")
    if text != text.strip():
        raise Unsendable("is a header, which cannot begin or end with a space")
    return text
