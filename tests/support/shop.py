"""A small API to share, for tests that are not about documents."""

import itertools
import json
from dataclasses import dataclass

KEY = "shop-key-4f1b9c7e"
AUTO = ("--mode", "auto", "--access", "account")
ASK = ("--mode", "ask", "--access", "account")

_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
_OK = {"200": {"description": "ok"}}


def _body(**properties):
    schema = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    return {"required": True, "content": {"application/json": {"schema": schema}}}


DOCUMENT = {
    "openapi": "3.1.0",
    "info": {"title": "Shop", "version": "1"},
    "paths": {
        "/items/{id}": {
            "parameters": [_ID],
            "get": {"operationId": "getItem", "summary": "Get an item", "tags": ["items"], "responses": _OK},
            "put": {
                "operationId": "renameItem",
                "summary": "Rename an item",
                "tags": ["items"],
                "requestBody": _body(name={"type": "string"}),
                "responses": _OK,
            },
        },
        "/payments": {
            "post": {
                "operationId": "sendPayment",
                "summary": "Send a payment",
                "tags": ["money"],
                "requestBody": _body(amount={"type": "integer", "minimum": 1}, note={"type": "string"}),
                "responses": _OK,
            }
        },
    },
}

_numbers = itertools.count(1)


def unique(stem):
    """A name that no other test on the same node has used."""
    return f"{stem}{next(_numbers)}"


@dataclass
class Shop:
    """The API's name, and the names of its r, w and x tools."""

    name: str
    read: str
    rename: str
    pay: str
    ids: dict
    secret: str


def share_shop(node, upstream, *policy):
    name = unique("shop")
    secret = f"{name.upper()}_KEY"
    node.bnw("provider", "secret", "set", secret, stdin=KEY)
    document = node.bnw("rest", "import", "-", stdin=json.dumps(DOCUMENT))["hash"]
    how = ["--name", name, "--server", upstream.url, "--auth", "bearer", "--secret-env", secret]
    shared = node.bnw("rest", "share", document, "--all", "--allow-side-effects", *how, *policy)[
        "capabilities"
    ]
    tools = {each["operation"]: each["tool"] for each in shared}
    ids = {each["tool"]: each["id"] for each in shared}
    return Shop(
        name, tools["GET /items/{id}"], tools["PUT /items/{id}"], tools["POST /payments"], ids, secret
    )


class Agent:
    """A new agent of a running node, calling through the local API."""

    def __init__(self, node, *flags):
        self.name = unique("agent")
        added = node.bnw("agent", "add", self.name, *flags)
        self.id, self.token = added["id"], added["token"]
        self.api = node.api(self.token)

    def post(self, tool, tool_input, *, key=None, **more):
        headers = {"Idempotency-Key": key} if key else {}
        return self.api.post(
            "/invocations", json={"capability": tool, "input": tool_input, **more}, headers=headers
        )

    def submit(self, tool, tool_input, **more):
        return self.post(tool, tool_input, **more).raise_for_status().json()

    def call(self, tool, tool_input, **more):
        return self.submit(tool, tool_input, wait=30, **more)

    def get(self, invocation, wait=0):
        return (
            self.api.get(f"/invocations/{invocation['id']}", params={"wait": wait}).raise_for_status().json()
        )

    def result(self, invocation):
        return self.get(invocation, wait=30)


def payment(amount=5, note="rent"):
    return {"body": {"amount": amount, "note": note}}
