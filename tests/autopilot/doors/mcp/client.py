"""An agent that speaks JSON-RPC to `/mcp` by hand, so that tests see the very bytes."""

import itertools
import json

from tests.support.shop import Agent, unique

ACCEPT = {"Accept": "application/json, text/event-stream"}
META_TOOLS = ["search_tools", "describe_tool", "call_tool", "call_read_only_tool", "get_result"]

_ids = itertools.count(1)


def message(method, **params):
    return {"jsonrpc": "2.0", "id": next(_ids), "method": method, "params": params}


class McpAgent(Agent):
    def __init__(self, node, *flags, granted=()):
        super().__init__(node, *flags)
        self.url = f"{node.url}/mcp"
        for name in granted:
            node.bnw("provider", "grant", name, self.name)

    def send(self, body, headers=None, **options):
        content = body if isinstance(body, bytes) else json.dumps(body)
        headers = {**ACCEPT, "Content-Type": "application/json", **(headers or {})}
        return self.api.post(self.url, content=content, headers=headers, **options)

    def ask(self, method, **params):
        return self.send(message(method, **params)).raise_for_status().json()["result"]

    def listed(self):
        return {tool["name"]: tool for tool in self.ask("tools/list")["tools"]}

    def use(self, tool, /, **arguments):
        """The structured content, with `failed` for the result's isError."""
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return {**result["structuredContent"], "failed": result["isError"]}

    def start(self, tool, arguments):
        return self.use("call_tool", name=tool, arguments=arguments, wait=0)

    def found(self, query, **more):
        return [tool["name"] for tool in self.use("search_tools", query=query, **more)["tools"]]


def share(node, upstream, paths, *flags, name=None):
    """Shares these paths in Auto, and returns the API's name."""
    name = name or unique("api")
    document = {"openapi": "3.1.0", "info": {"title": name, "version": "1"}, "paths": paths}
    stored = node.bnw("rest", "import", "-", stdin=document)["hash"]
    how = ["--name", name, "--server", upstream.url, "--allow-side-effects", "--mode", "auto"]
    assert not node.bnw("rest", "share", stored, "--all", *how, *flags)["skipped"]
    return name


def reading(operation_id, *parameters, **more):
    """A path item with one GET, whose query parameters are (name, schema) pairs."""
    listed = [{"name": name, "in": "query", "schema": schema} for name, schema in parameters]
    answers = {"200": {"description": "ok"}}
    return {"get": {"operationId": operation_id, "parameters": listed, "responses": answers, **more}}
