"""Authlib's authorization server, and an API that honours its tokens, on one loopback port.

It rotates refresh tokens, and revokes every token when one is presented twice.
"""

import json
import secrets
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx
from authlib.oauth2 import AuthorizationServer, OAuth2Request
from authlib.oauth2.rfc6749 import ClientMixin, grants
from authlib.oauth2.rfc6749.requests import BasicOAuth2Payload
from authlib.oauth2.rfc6750 import BearerTokenGenerator
from authlib.oauth2.rfc7636 import CodeChallenge

from autopilot.access.selection import tools_of
from autopilot.people.actors import COMMAND_LINE
from autopilot.services.oauth.sign_in import begin_sign_in, endpoint_to_sign_in, finish_sign_in
from tests.rest_tools.pets import operation
from tests.support.shop import unique

CLIENT_SECRET = "a+b/c="
PASSWORD = "pässword &=+"
_METHODS = ["client_secret_basic", "client_secret_post"]


class _Client(ClientMixin):
    def __init__(self):
        self.methods = _METHODS

    def get_client_id(self):
        return "client"

    def get_allowed_scope(self, scope):
        return scope or ""

    def check_client_secret(self, client_secret):
        return client_secret == CLIENT_SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method in self.methods

    def check_redirect_uri(self, _value):
        return True

    check_response_type = check_grant_type = check_redirect_uri


class _Request(OAuth2Request):
    args = form = None

    def __init__(self, seen):
        super().__init__(seen.method, f"http://127.0.0.1{seen.target}", headers=httpx.Headers(seen.headers))
        self.args, self.form = dict(seen.query), dict(parse_qsl(seen.body.decode()))
        self.payload = BasicOAuth2Payload(self.args | self.form)


class _CodeGrant(grants.AuthorizationCodeGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS

    def save_authorization_code(self, code, request):
        self.server.codes[code] = SimpleNamespace(
            code=code,
            code_challenge=request.args["code_challenge"],
            code_challenge_method=request.args["code_challenge_method"],
            get_redirect_uri=lambda: request.args["redirect_uri"],
            get_scope=lambda: request.scope,
        )

    def query_authorization_code(self, code, client):
        return self.server.codes.get(code)

    def delete_authorization_code(self, authorization_code):
        del self.server.codes[authorization_code.code]

    def authenticate_user(self, authorization_code):
        return "owner"


class _RefreshGrant(grants.RefreshTokenGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS
    INCLUDE_NEW_REFRESH_TOKEN = property(lambda self: self.server.rotates)

    def authenticate_refresh_token(self, refresh_token):
        if refresh_token in self.server.refresh_tokens:
            return SimpleNamespace(value=refresh_token, check_client=lambda _: True, get_scope=lambda: None)
        return None

    def authenticate_user(self, refresh_token):
        return "owner"

    def revoke_old_credential(self, refresh_token):
        if self.server.rotates:
            self.server.refresh_tokens.remove(refresh_token.value)

    def revoke_refresh_token_tokens(self, refresh_token, client):
        self.server.revoke()


class _ClientGrant(grants.ClientCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS


class _PasswordGrant(grants.ResourceOwnerPasswordCredentialsGrant):
    TOKEN_ENDPOINT_AUTH_METHODS = _METHODS

    def authenticate_user(self, username, password):
        return username if (username, password) == ("ann", PASSWORD) else None


class Issuer(AuthorizationServer):
    """`meddle(answer)` stands between the token endpoint and the node; it gets a function that answers."""

    def __init__(self):
        super().__init__()
        self.client, self.rotates, self.expires_in = _Client(), True, 3600
        self.codes, self.access_tokens, self.refresh_tokens, self.asked = {}, set(), set(), []
        self.meddle = lambda answer: answer()
        self.metadata = {}
        self._lock = threading.Lock()
        self.register_token_generator("default", BearerTokenGenerator(_token, _token))
        self.register_grant(_CodeGrant, [CodeChallenge()])
        self.register_grant(_RefreshGrant)
        self.register_grant(_ClientGrant)
        self.register_grant(_PasswordGrant)

    def __call__(self, seen):
        if seen.path == "/oauth/authorize":
            grant = self.get_consent_grant(seen, end_user="owner")
            return self.create_authorization_response(seen, grant_user="owner", grant=grant)
        if seen.path == "/.well-known/openid-configuration":
            here = f"http://{seen.headers['host']}"
            endpoints = {
                "authorization_endpoint": f"{here}/oauth/authorize",
                "token_endpoint": f"{here}/oauth/token",
            }
            return 200, {"issuer": here, **endpoints, **self.metadata}
        if seen.path == "/oauth/token":
            self.asked.append(_Request(seen).form)
            return self.meddle(lambda: self._token_answer(seen))
        token = seen.headers.get("authorization", "").removeprefix("Bearer ")
        return (200, {"token": token}) if token in self.access_tokens else (401, {})

    def _token_answer(self, seen):
        with self._lock:
            status, body, headers = self.create_token_response(seen)
        if status == 200:
            del body["expires_in"]
            body |= {} if self.expires_in is None else {"expires_in": self.expires_in}
        return status, body, headers

    @property
    def refreshes(self):
        return sum(form["grant_type"] == "refresh_token" for form in self.asked)

    def changing(self, **fields):
        """From now on these fields of a token's answer are so."""

        def meddle(answer):
            status, body, headers = answer()
            return status, body | fields, headers

        self.meddle = meddle

    def revoke(self):
        self.access_tokens.clear()
        self.refresh_tokens.clear()

    def query_client(self, client_id):
        return self.client if client_id == "client" else None

    def save_token(self, token, request):
        self.access_tokens.add(token["access_token"])
        self.refresh_tokens.add(token.get("refresh_token"))

    def create_oauth2_request(self, request):
        return request if isinstance(request, _Request) else _Request(request)

    def handle_response(self, status, body, headers):
        return status, body, dict(headers)

    def send_signal(self, name, *args, **kwargs):
        pass


def _token(**_):
    return secrets.token_urlsafe(16)


def oauth_document():
    def needing(*scopes):
        return [{"implicit": [scope], "code": [scope]} for scope in scopes]

    authorize, token = {"authorizationUrl": "/oauth/authorize", "scopes": {}}, {"tokenUrl": "/oauth/token"}
    return {
        "openapi": "3.0.3",
        "info": {"title": "Notes"},
        "servers": [{"url": "https://notes.example.com"}],
        "paths": {
            "/notes": {
                "get": operation("list", "List notes", "notes", security=needing("notes", "notes.view")),
                "post": operation("create", "Create a note", "notes", security=needing("notes")),
            }
        },
        "components": {
            "securitySchemes": {
                "implicit": {"type": "oauth2", "flows": {"implicit": authorize}},
                "code": {
                    "type": "oauth2",
                    "flows": {"authorizationCode": authorize | token, "clientCredentials": token},
                },
            }
        },
    }


def browse(url):
    """Where the issuer sends a browser whose owner agrees."""
    return httpx.get(url, trust_env=False, verify=False).headers["location"]


class Notes:
    """The API above, shared on a node."""

    def __init__(self, node, upstream, *options, document=None):
        self.node, self.upstream = node, upstream
        self.issuer = upstream.answer = Issuer()
        self.name, self.secret = unique("notes"), unique("CLIENT_SECRET")
        self.tool = f"{self.name}_list"
        node.bnw("provider", "secret", "set", self.secret, stdin=CLIENT_SECRET)
        self.hash = node.bnw("rest", "import", "-", stdin=json.dumps(document or oauth_document()))["hash"]
        how = f"--server {upstream.url} --auth oauth --client-id client --client-secret-env {self.secret}"
        self.shared = self.share("list", *how.split(), "--mode", "auto", "--access", "account", *options)

    def share(self, *arguments):
        return self.node.bnw("rest", "share", self.hash, *arguments, "--name", self.name)

    def begin(self):
        return begin_sign_in(
            endpoint_to_sign_in(tools_of(self.name)), "http://127.0.0.1:1/callback", by=COMMAND_LINE
        )

    def sign_in(self, expires_in=3600):
        self.issuer.expires_in = expires_in
        signed_in = finish_sign_in(browse(self.begin().url), by=COMMAND_LINE)
        self.issuer.expires_in = 3600
        return signed_in

    def call(self):
        return self.node.bnw("rest", "call", self.tool)

    def failed(self):
        return self.node.refused("rest", "call", self.tool)

    def needs(self, operation_id="list"):
        tools = [tool for api in self.node.bnw("rest", "list")["apis"] for tool in api["capabilities"]]
        return next(tool["needs"] for tool in tools if tool["tool"] == f"{self.name}_{operation_id}")
