import re
from typing import Any

from rwx.openapi.errors import DocumentError, NotOpenApi
from rwx.openapi.fields import mapping, text
from rwx.openapi.model import Operation
from rwx.openapi.operations import OperationReader
from rwx.openapi.parsing import parse
from rwx.openapi.references import References
from rwx.openapi.security import read_schemes


class Document:
    """One API description. `raw` is shared with whoever passed it in, and is never changed."""

    def __init__(self, raw: dict[str, Any], url: str | None = None) -> None:
        self.raw = raw
        self.url = url
        self.openapi = _specification_version(raw)
        """The version of the specification, as (major, minor); Swagger is (2, 0)."""
        _check_paths(raw, self.openapi)
        info = mapping(raw.get("info"))
        self.title = text(info.get("title")).strip()
        self.version = text(info.get("version"))
        self._references = References(raw)
        swagger = self.openapi < (3, 0)
        reader = OperationReader(raw, self._references, url, swagger=swagger)
        self.servers = reader.servers
        self.operations = tuple(reader.operations.values())
        self.unread_paths = reader.unread_paths
        """Paths whose operations are unknown, such as those kept in another file, each with the reason."""
        self._by_key = reader.operations
        schemes = raw.get("securityDefinitions") or mapping(raw.get("components")).get("securitySchemes")
        self.security_schemes = read_schemes(schemes, self._references, next(iter(self.servers), url))

    @classmethod
    def from_raw(cls, raw: dict[str, Any], *, url: str | None = None) -> "Document":
        return cls(raw, url)

    def operation(self, key: str) -> Operation | None:
        """The operation with a key such as "GET /pets"."""
        return self._by_key.get(key)

    def resolve(self, node: Any) -> Any:
        """Follows local `$ref`s to their end. Raises BrokenReference."""
        return self._references.resolve(node)

    def lookup(self, reference: Any) -> Any:
        """Follows one `$ref`, given as its text, by one step. Raises BrokenReference."""
        return self._references.lookup(reference)


def read_document(data: bytes, *, url: str | None = None) -> Document:
    """Reads a file's bytes. `url` is where they came from, which relative servers are resolved against."""
    return Document(parse(data), url)


def _specification_version(raw: dict[str, Any]) -> tuple[int, int]:
    for field, major in (("openapi", 3), ("swagger", 2)):
        if field in raw:
            declared = text(raw[field]).strip()
            if match := re.match(rf"{major}(?:\.([0-9]{{1,3}})|$)", declared):
                return major, int(match[1] or 0)
            raise DocumentError(
                f"The document says {field}: {declared[:20]!r}, but only OpenAPI 3 and Swagger 2.0 are read.",
                code="not_openapi",
            )
    raise NotOpenApi('it has no "openapi" or "swagger" field')


def _check_paths(raw: dict[str, Any], version: tuple[int, int]) -> None:
    optional = version >= (3, 1) and "paths" not in raw and ("webhooks" in raw or "components" in raw)
    if not optional and not isinstance(raw.get("paths"), dict):
        raise NotOpenApi('it has no "paths" object')
