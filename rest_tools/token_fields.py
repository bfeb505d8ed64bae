"""Fields that a document declares for the very token that the node sends in `Authorization`.

Slack requires `token` of nearly every operation, and Google offers `access_token`. No caller has that
token, and RFC 6750 lets a request carry it in one place only, so such a field is left out.
"""

import re
from dataclasses import replace

from rwx.openapi import Content, Operation

_NAMES = frozenset({"token", "access_token", "oauth_token"})
# The name is not enough: a `token` is as often a page's, an invitation's or a card's.
_DESCRIPTION = re.compile(r"\s*(authentication|oauth( 2\.0| access)?) token\b", re.IGNORECASE)
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def without_token_fields(operation: Operation) -> Operation:
    parameters = tuple(
        each
        for each in operation.parameters
        if not (each.location in ("header", "query") and _is_token(each.name, each.description))
    )
    body = operation.body and replace(operation.body, contents=tuple(map(_form, operation.body.contents)))
    return replace(operation, parameters=parameters, body=body)


def _form(content: Content) -> Content:
    schema = content.schema if isinstance(content.schema, dict) else {}
    properties, required = schema.get("properties"), schema.get("required", [])
    if not (content.media_type in _FORMS and isinstance(properties, dict) and isinstance(required, list)):
        return content
    tokens = [
        name
        for name, field in properties.items()
        if isinstance(field, dict) and _is_token(name, field.get("description"))
    ]
    if not tokens:
        return content
    left = {
        "properties": {name: field for name, field in properties.items() if name not in tokens},
        "required": [name for name in required if name not in tokens],
    }
    return replace(content, schema=schema | left)


def _is_token(name: str, description: object) -> bool:
    return name in _NAMES and isinstance(description, str) and _DESCRIPTION.match(description) is not None
