"""Tool names, in the form that every model provider accepts."""

import hashlib
import re
import unicodedata
from collections import Counter

from rwx.openapi import Document, Operation

MAX_NAME_LENGTH = 64
_MAX_PREFIX_LENGTH = 24
_DIGEST_LENGTH = 8


def tool_names(api_name: str, document: Document) -> dict[str, str]:
    """A name for each operation, by its key. None depends on the order of the document."""
    prefix = _slug(api_name) or "api"
    if len(prefix) > _MAX_PREFIX_LENGTH:
        prefix = _marked(prefix, api_name, _MAX_PREFIX_LENGTH)
    own = {each.key: _slug(each.operation_id or "") for each in document.operations}
    repeats = Counter(own.values())
    stems = {key: stem for key, stem in own.items() if repeats[stem] == 1}
    wanted = {each.key: f"{prefix}_{stems.get(each.key) or _readable(each)}" for each in document.operations}
    uses = Counter(wanted.values())
    names = {key: name for key, name in wanted.items() if uses[name] == 1 and len(name) <= MAX_NAME_LENGTH}
    taken = set(names.values())
    for key in sorted(wanted.keys() - names.keys()):
        name = _marked(wanted[key], key, MAX_NAME_LENGTH)
        while name in taken:
            name = _marked(wanted[key], name + key, MAX_NAME_LENGTH)
        taken.add(name)
        names[key] = name
    return {key: names[key] for key in wanted}


def _readable(operation: Operation) -> str:
    """GET /pets/{id}/toys gives get_pets_by_id_toys."""
    path = _slug(operation.path.replace("{", "/by/")) or "root"
    return f"{_slug(operation.method).lower()}_{path}"


def _slug(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^A-Za-z0-9_-]+", "_", letters).strip("_")


def _marked(name: str, identity: str, length: int) -> str:
    digest = hashlib.sha256(identity.encode()).hexdigest()[:_DIGEST_LENGTH]
    return f"{name[: length - _DIGEST_LENGTH - 1].rstrip('_')}_{digest}"
