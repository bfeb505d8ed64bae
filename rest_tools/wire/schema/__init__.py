"""OpenAPI's schemas, as one self-contained JSON Schema 2020-12 for each operation."""

from rest_tools.wire.schema.assembly import MAX_SCHEMA_BYTES, Field, input_schema
from rest_tools.wire.schema.converter import FILE_SCHEMA, Place
from rest_tools.wire.schema.shapes import Shapes, shapes_of
from rest_tools.wire.schema.work import limited_work

__all__ = [
    "FILE_SCHEMA",
    "MAX_SCHEMA_BYTES",
    "Field",
    "Place",
    "Shapes",
    "input_schema",
    "limited_work",
    "shapes_of",
]
