from rwx.openapi.errors import DocumentError

MAX_DOCUMENT_BYTES = 64 * 1024 * 1024
MAX_NESTING = 200
MAX_ALIASED_VALUES = 1_000_000
MAX_FILES = 10_000
MAX_VALUES = 5_000_000
"""What a document may hold, and what putting files together or applying overlays may write."""
MAX_OPERATIONS = 100_000
MAX_INPUTS = 1_000_000
"""Parameters, media types, encodings, servers and security rules of all operations, counting each use."""


def too_large(when: str = "") -> DocumentError:
    limit = MAX_DOCUMENT_BYTES // 2**20
    return DocumentError(f"The document is too large{when}: the limit is {limit} MiB.", code="too_large")


def too_many_values(when: str = "") -> DocumentError:
    return DocumentError(
        f"The document is too large{when}: the limit is {MAX_VALUES:,} values.", code="too_large"
    )


def out_of_memory() -> DocumentError:
    return DocumentError(
        "The document is too large for the memory that this process may use. Raise that limit, "
        "or import a copy with fewer paths and schemas.",
        code="too_large",
    )


def too_deep(where: str) -> DocumentError:
    return DocumentError(
        f"The document is nested too deeply{where}: the limit on nesting is {MAX_NESTING} levels.",
        code="too_deep",
    )
