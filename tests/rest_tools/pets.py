"""A small document, and a node's `bnw rest` commands on it."""

import copy
import json

SERVER = "https://pets.example.com/v1"  # Named, never called.
KEY = "k3y/with+odd=chars"


def parameter(name, location="path"):
    return {"name": name, "in": location, "required": location == "path", "schema": {"type": "string"}}


def operation(operation_id, summary, tag, *parameters, **more):
    return {
        "operationId": operation_id,
        "summary": summary,
        "tags": [tag],
        "parameters": list(parameters),
        **more,
    }


_BODY = {"required": True, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Pet"}}}}
_DOCUMENT = {
    "openapi": "3.0.3",
    "info": {"title": "Pets API", "version": "1"},
    "servers": [{"url": SERVER}],
    "paths": {
        "/pets": {
            "get": operation(
                "listPets", "List pets", "pets", parameter("owner", "query"), parameter("key", "query")
            ),
            "post": operation("createPet", "Create a pet", "pets", requestBody=_BODY),
        },
        "/pets/{id}": {
            "get": operation("getPet", "Get a pet", "pets", parameter("id")),
            "delete": operation("deletePet", "Delete a pet", "admin", parameter("id")),
        },
        "/broken": {"get": operation("getBroken", "Get it", "admin", {"$ref": "other.json#/parameter"})},
        "/photos": {
            "get": operation(
                "listPhotos", "List photos", "photos", servers=[{"url": "https://cdn.example.com"}]
            )
        },
    },
    "components": {
        "schemas": {
            "Pet": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}
        },
        "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
    },
}


def document():
    return copy.deepcopy(_DOCUMENT)


def by_operation(rows):
    return {row["operation"]: row for row in rows}


class Pets:
    def __init__(self, node, upstream):
        self.node, self.upstream = node, upstream
        self.load(document())
        node.bnw("provider", "secret", "set", "KEY", stdin=KEY)

    def load(self, source):
        listing = self.node.bnw("rest", "import", "-", stdin=json.dumps(source))
        self.hash = listing["hash"]
        return listing

    def share(self, *arguments):
        """Against the loopback server."""
        return self.share_as_typed(*arguments, "--server", self.upstream.url)

    def share_as_typed(self, *arguments):
        return self.node.bnw("rest", "share", self.hash, *arguments)

    def refused(self, *arguments):
        return self.node.refused("rest", "share", self.hash, *arguments)["message"]

    def call(self, operation_id, **tool_input):
        return self.node.bnw("rest", "call", f"pets_{operation_id}", "-", stdin=tool_input)

    def failed(self, operation_id, **tool_input):
        return self.node.refused("rest", "call", f"pets_{operation_id}", "-", stdin=tool_input)

    def tools(self):
        apis = self.node.bnw("rest", "list")["apis"]
        return {tool["tool"].removeprefix("pets_"): tool for api in apis for tool in api["capabilities"]}
