"""An MCP server with the SDK's own authorization server, whose owner agrees to every sign-in."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

from tests.support import eventually


class Provider:
    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refreshes = 0

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def exchange_authorization_code(self, client, grant):
        facts = {"client_id": client.client_id, "scopes": grant.scopes, "resource": grant.resource}
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.access[access] = AccessToken(token=access, **facts)
        self.refresh[refresh] = RefreshToken(token=refresh, **facts)
        return OAuthToken(
            access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(grant.scopes)
        )

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def exchange_refresh_token(self, client, grant, scopes):
        self.refreshes += 1
        return await self.exchange_authorization_code(client, grant)

    async def load_access_token(self, token):
        return self.access.get(token)


@contextmanager
def oauth_server():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        provider, origin = Provider(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        provider.url = f"{origin}/mcp"
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=provider.url,
            validate_token_resource=True,
            required_scopes=["greet"],
            client_registration_options=ClientRegistrationOptions(
                enabled=True, valid_scopes=["greet", "admin"]
            ),
        )
        mcp = MCPServer("door", auth_server_provider=provider, auth=auth, log_level="CRITICAL")

        @mcp.tool()
        def greet() -> str:
            return "Hello"

        app = mcp.streamable_http_app(json_response=True, stateless_http=True)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            eventually(lambda: server.started)
            yield provider
        finally:
            server.should_exit = True
            thread.join()
