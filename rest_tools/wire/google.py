"""Google's resource names, such as `projects/p/topics/t`.

Google writes `/v1/{+topic}` with a pattern. Its documents lose both on their way to OpenAPI.
"""

import re
from collections.abc import Iterable

from rwx.openapi import Operation

_SERVER = re.compile(r"https://[^/]+\.googleapis\.com(/|$)")
_NO_COLLECTION = re.compile(r"(^|/v\d\w*)/(\{[^{}]+\}/){0,3}$")
_USUAL_NAME = re.compile(r"name|parent|resourceName|topic|subscription|\w+Path")
_VERB = re.compile(r":\w+$")


def is_googles(operation: Operation) -> bool:
    return any(map(_SERVER.match, operation.servers))


def is_resource_name(placeholder: str, before: str) -> bool:
    """Such a name holds its own collections, so as a rule none stands before it in the path."""
    return bool(_USUAL_NAME.fullmatch(placeholder) or _NO_COLLECTION.search(before))


def is_for_a_twin(names: Iterable[str], own: Operation, twins: Iterable[Operation]) -> bool:
    """/v1/{topic} and /v1/{subscription} differ only by the collections in their operations' ids."""
    collections = {each for name in names for each in name.split("/")[::2]} | set(re.split("[/:]", own.path))

    def distance(operation: Operation) -> int:
        return len(collections.symmetric_difference((operation.operation_id or "").split(".")[1:-1]))

    return any(twin.method == own.method and distance(twin) < distance(own) for twin in twins)


def lacks_verb(other: Operation, own: Operation) -> bool:
    """Google takes `:cancel` off an address first, so it never becomes part of another operation's id."""
    return bool(_VERB.search(own.path)) and not _VERB.search(other.path)
