"""The APIs, the issuer, the MCP server and the model that the released homes are connected to."""

from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from tests.support import eventually
from tests.support.upstream import Upstream, echo

PORT = 28417  # The homes hold it. It is below the ports that a system hands out by itself.
URL = f"http://127.0.0.1:{PORT}"
SECRETS = {
    "SHOP_KEY": "shop-key-4f1b9c7e",
    "FORGE_KEY": "forge key 'with' #marks",
    "NOTES_SECRET": "notes-secret-51c0",
    "BOX_KEY": "box-key-7d3e91ab",
    "MODEL_KEY": "model-key-0a6e22d4",
}
BOX_TOOLS = [
    {"name": name, "description": f"{name.title()} a file.", "inputSchema": {"type": "object"}}
    for name in ("read", "erase")
]


class Servers(Upstream):
    def __init__(self):
        super().__init__(_answer_and_close)

    def server_bind(self):
        """Tests that run side by side take turns at the port."""
        self.server_address = ("127.0.0.1", PORT)
        eventually(self._binds, 120, 0.1)

    def _binds(self):
        with suppress(OSError):
            super().server_bind()
            return True
        return False


def _answer_and_close(seen):
    """A connection that was kept would outlive this server, and bypass the next one at the port."""
    status, body, *headers = _answer(seen)
    return status, body, dict(*headers, Connection="close")


def _answer(seen):
    match seen.path:
        case "/oauth/authorize":
            asked = dict(seen.query)
            back = urlencode({"code": "the-code", "state": asked["state"]})
            return 302, b"", {"Location": f"{asked['redirect_uri']}?{back}"}
        case "/oauth/token":
            return _token(dict(parse_qsl(seen.body.decode())))
        case "/mcp":
            return _mcp(seen.json) if seen.method == "POST" else (405, {})
        case "/v1/models":
            return 200, {"data": [{"id": "tiny"}]}
        case "/v1/chat/completions":
            return 200, {"choices": [{"message": {"content": "Paris."}, "finish_reason": "stop"}]}
    return echo(seen)


def _token(form):
    """The first access token expires at once, so a home can go on only by its refresh token."""
    if form.get("code") == "the-code":
        first = {"access_token": "first-access", "refresh_token": "first-refresh", "expires_in": 1}
        return 200, {"token_type": "Bearer", **first}
    if form.get("refresh_token") == "first-refresh":
        return 200, {"token_type": "Bearer", "access_token": "second-access", "expires_in": 3600}
    return 400, {"error": "invalid_grant"}


def _mcp(message):
    if "id" not in message:
        return 202, b""
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "box", "version": "1"},
        },
        "tools/list": {"tools": BOX_TOOLS},
        "tools/call": {"content": [{"type": "text", "text": "Done."}]},
    }
    if message["method"] not in results:
        return 200, {"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "Unknown."}}
    return 200, {"jsonrpc": "2.0", "id": message["id"], "result": results[message["method"]]}
