"""An OAuth client that makes each request by hand, and the person who is sent to consent."""

import json
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from django.test import Client

from autopilot.home import mcp_url
from tests.autopilot.doors.mcp.client import ACCEPT, message
from tests.console.reader import Reader
from tests.support.shop import unique

REDIRECT = "https://client.example/callback"
VERIFIER = "v" * 43


def post(endpoint, body, content_type="application/x-www-form-urlencoded", **headers):
    client = Client(enforce_csrf_checks=True, headers={"Host": "localhost", **headers})
    return client.post(f"/mcp/oauth/{endpoint}", body, content_type, secure=True)


def register(**metadata):
    metadata = {"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none", **metadata}
    return post("register", json.dumps(metadata), "application/json")


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def without_none(fields):
    return urlencode({name: value for name, value in fields.items() if value is not None}, doseq=True)


class OAuthClient:
    def __init__(self, node, person=None, client_id=None, **metadata):
        self.node, self.name, self.person = node.use(), unique("client"), person or Reader().sign_in()
        self.registered = {} if client_id else register(**{"client_name": self.name, **metadata}).json()
        self.id = client_id or self.registered["client_id"]

    def address(self, **changes):
        asked = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": REDIRECT,
            "state": "the state",
            "code_challenge": create_s256_code_challenge(VERIFIER),
            "code_challenge_method": "S256",
            "resource": mcp_url(),
        }
        return f"/consent/?{without_none(asked | changes)}"

    def page(self, **changes):
        return self.person.get(self.address(**changes))

    def answer(self, button="Allow", asked=None, **typed):
        """The response to the form, without following it to the client."""
        page = self.page(**asked or {})
        return self.person.client.post(page.url, page.fields_of(button, **typed))

    def code(self, asked=None, **typed):
        chosen = typed if "services" in typed else {"every_service": "on", **typed}
        return query_of(self.answer(asked=asked, **chosen)["Location"])["code"]

    def ask(self, endpoint="token", headers=None, **fields):
        return post(endpoint, without_none({"client_id": self.id, **fields}), **headers or {})

    def exchange(self, code, **changes):
        asked = {"code": code, "redirect_uri": REDIRECT, "code_verifier": VERIFIER, "resource": mcp_url()}
        return self.ask(grant_type="authorization_code", **asked | changes).json()

    def sign_in(self, **typed):
        self.tokens = self.exchange(self.code(**typed))
        return self

    def refresh(self, tokens=None, **changes):
        token = (tokens or self.tokens)["refresh_token"]
        return self.ask(grant_type="refresh_token", refresh_token=token, **changes).json()

    def send(self, tokens=None, **headers):
        api = self.node.api((tokens or self.tokens)["access_token"])
        return api.post(f"{self.node.url}/mcp", json=message("tools/list"), headers=ACCEPT | headers)

    def works(self, tokens=None):
        return {200: True, 401: False}[self.send(tokens).status_code]

    def tools(self):
        return {each["name"] for each in self.send().json()["result"]["tools"] if "_meta" in each}
