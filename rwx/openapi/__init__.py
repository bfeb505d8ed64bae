"""Reads OpenAPI 3.0, 3.1, 3.2 and Swagger 2.0 documents into one model."""

from rwx.openapi.document import Document, read_document
from rwx.openapi.errors import BrokenReference, DocumentError
from rwx.openapi.limits import MAX_DOCUMENT_BYTES
from rwx.openapi.model import Body, Content, Encoding, Flow, Operation, Parameter, SecurityScheme
from rwx.openapi.parsing import parse

__all__ = [
    "MAX_DOCUMENT_BYTES",
    "Body",
    "BrokenReference",
    "Content",
    "Document",
    "DocumentError",
    "Encoding",
    "Flow",
    "Operation",
    "Parameter",
    "SecurityScheme",
    "parse",
    "read_document",
]
