"""Failures of this library. Like `rwx.openapi.DocumentError`, each has a stable `code` and a `message`."""

from rwx.openapi.errors import DocumentError


class RwxError(ValueError):
    """An argument, a setting or a sidecar cannot be used, or the outputs cannot be written."""

    def __init__(self, message: str, *, code: str = "invalid") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


class LoadError(DocumentError):
    """A file or an address gave no document to read."""

    code = "not_loaded"


class SignInNeeded(LoadError):
    """An address answered as it does to someone without the right credential."""
