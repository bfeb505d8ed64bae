"""Operation to input schema, and input to HTTP request. Pure: no database and no network."""

from rest_tools.wire.binding import Binding
from rest_tools.wire.changes import describe_changes
from rest_tools.wire.compiled import CompiledOperation, WireRequest, compile_operation
from rest_tools.wire.errors import NotShareable
from rest_tools.wire.fingerprints import fingerprint
from rest_tools.wire.names import tool_names
from rest_tools.wire.schema import MAX_SCHEMA_BYTES
from rest_tools.wire.slashes import SLASHES

__all__ = [
    "MAX_SCHEMA_BYTES",
    "SLASHES",
    "Binding",
    "CompiledOperation",
    "NotShareable",
    "WireRequest",
    "compile_operation",
    "describe_changes",
    "fingerprint",
    "tool_names",
]
