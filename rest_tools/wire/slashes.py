"""Which path values span segments, and how their slashes are written."""

from rest_tools.wire import google
from rest_tools.wire.styles import escape_all, escape_keeping
from rest_tools.wire.urls import PLACEHOLDER, path_of
from rwx.openapi import Operation

SLASHES = ("keep", "encode", "refuse")


def spanning(operation: Operation) -> set[str]:
    """The placeholders whose values may, by the document, be several segments."""
    path = path_of(operation.path)
    marked = {parameter.name for parameter in operation.parameters if parameter.multi_segment}
    return {
        found[1]
        for found in PLACEHOLDER.finditer(path)
        if found[1] in marked
        or found[1] != found[1].strip("+*")
        or (google.is_googles(operation) and google.is_resource_name(found[1], path[: found.start()]))
    }


def escape_segments(text: str) -> str:
    return "/".join(map(escape_all, text.split("/")))


def escape_resource_name(text: str) -> str:
    """RFC 6570's {+name}, less what would end the path or cut a segment short."""
    return escape_keeping(text, "/:@!$&'()*+,=")
