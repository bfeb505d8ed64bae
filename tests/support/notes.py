"""An API whose things can be read, changed and deleted at one address."""

import json

from tests.support.shop import ASK, unique

_OK = {"responses": {"200": {"description": "ok"}}}
_BODY = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}
_PATH = [
    {"name": name, "in": "path", "required": True, "schema": {"type": "string"}} for name in ("book", "id")
]
DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Notes", "version": "1"},
    "paths": {
        "/books/{book}/notes/{id}": {
            "parameters": _PATH,
            "get": {"operationId": "getNote", "summary": "Get a note", **_OK},
            "put": {"operationId": "replaceNote", "summary": "Replace a note", **_BODY, **_OK},
            "patch": {"operationId": "updateNote", "summary": "Update a note", **_BODY, **_OK},
            "delete": {"operationId": "deleteNote", "summary": "Delete a note", **_OK},
        }
    },
}


class Notes:
    def __init__(self, node, upstream):
        self.name = unique("notes")
        document = node.bnw("rest", "import", "-", stdin=json.dumps(DOCUMENT))["hash"]
        how = ["--name", self.name, "--server", upstream.url, "--allow-side-effects", *ASK]
        node.bnw("rest", "share", document, "--all", *how)
        self.get, self.put, self.patch, self.delete = (
            f"{self.name}_{verb}Note" for verb in ("get", "replace", "update", "delete")
        )


def note(id, **body):
    return {"book": "work", "id": str(id)} | ({"body": body} if body else {})
