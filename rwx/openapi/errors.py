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


class OverlayError(DocumentError):
    """An overlay cannot be read, or cannot be applied to this document."""

    code = "bad_overlay"


class NotOpenApi(DocumentError):
    """The file is of another kind."""

    code = "not_openapi"

    def __init__(self, cause: str) -> None:
        super().__init__(f"This is not an OpenAPI document: {cause}.")
        self.cause = cause


def reason_of(error: DocumentError) -> str:
    """For a file that need not be a whole document, such as a part of one or an overlay."""
    return f"{error.cause[0].upper()}{error.cause[1:]}." if isinstance(error, NotOpenApi) else error.message
