class DocumentError(Exception):
    """A document, or a part of it, cannot be read. `message` names the cause and, if known, the place."""

    code = "bad_document"

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        if code is not None:
            self.code = code


class BrokenReference(DocumentError):
    """A `$ref` leads to another file, to nothing, or round in a circle."""

    code = "broken_reference"


def not_openapi(cause: str) -> DocumentError:
    return DocumentError(f"This is not an OpenAPI document: {cause}.", code="not_openapi")
