"""What a document says, in the terms of OpenAPI 3 whatever version it was written in.

Schemas stay as they are written, with their `$ref`s.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

Requirement = Mapping[str, tuple[str, ...]]
"""Security schemes that are needed together, each with its scopes."""


@dataclass(frozen=True, slots=True)
class Encoding:
    """How one field of a form is written. Without a style, it is written in its content type."""

    content_type: str | None = None
    style: str | None = None
    explode: bool = True
    allow_reserved: bool = False


@dataclass(frozen=True, slots=True)
class Content:
    media_type: str
    schema: Any = None
    encoding: Mapping[str, Encoding] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Body:
    required: bool
    description: str
    contents: tuple[Content, ...]
    form_parameters: bool = False  # made of Swagger's formData parameters


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    location: str  # path, query, querystring, header or cookie
    required: bool
    style: str  # one of OpenAPI's, or tabDelimited for Swagger's tsv
    explode: bool
    schema: Any = None
    description: str = ""
    allow_reserved: bool = False
    content: Content | None = None  # where given, it takes the place of style and explode
    multi_segment: bool = False  # an extension says that this path value is sent with its slashes


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    method: str
    path: str
    operation_id: str | None = None
    summary: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    deprecated: bool = False
    servers: tuple[str, ...] = ()  # its own, else its path's, else the document's
    security: tuple[Requirement, ...] = ()  # alternatives
    parameters: tuple[Parameter, ...] = ()
    body: Body | None = None
    produces: tuple[str, ...] = ()  # the media types of its successful answers
    problem: str | None = None  # why its parameters and body could not be read
    source: dict[str, Any] = field(default_factory=dict, repr=False)
    path_item: dict[str, Any] = field(default_factory=dict, repr=False)
    inline: bool = True  # its object stands under `paths` itself, not behind a `$ref`

    @property
    def key(self) -> str:
        return f"{self.method} {self.path}"


@dataclass(frozen=True, slots=True)
class Flow:
    authorization_url: str | None = None
    token_url: str | None = None
    refresh_url: str | None = None
    scopes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SecurityScheme:
    name: str
    type: str  # apiKey, http, oauth2, openIdConnect or mutualTLS
    scheme: str | None = None  # of http, in lower case
    location: str | None = None  # of apiKey
    parameter: str | None = None  # of apiKey
    flows: Mapping[str, Flow] = field(default_factory=dict)  # by their OpenAPI 3 names
    metadata_url: str | None = None  # where an issuer publishes its endpoints
