"""Authlib's code flow, refresh and revocation, on this node's tables. Whatever writes runs in `write()`."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from authlib.integrations.django_oauth2 import AuthorizationServer
from authlib.oauth2 import OAuth2Error, OAuth2Request
from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    RefreshTokenGrant,
    TokenMixin,
)
from authlib.oauth2.rfc7009 import RevocationEndpoint
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oauth2.rfc9207 import IssuerParameter
from django.conf import settings
from django.utils import timezone

from autopilot.crypto.keys import encode_base64url
from autopilot.doors.oauth.addresses import is_this_resource
from autopilot.doors.oauth.clients import AUTH_METHODS, Client, stored_client
from autopilot.home import mcp_url, node_url
from autopilot.models import ClientToken, Consent, Identity, OAuthClient
from autopilot.people.consents import TOKEN_PREFIX, find_token, sign_out
from autopilot.people.node import node_keys
from autopilot.people.tokens import hash_token
from autopilot.runtime.shares import arrived_at

Kind = ClientToken.Kind
Request = OAuth2Request[Client, Identity]

CODE_LIFETIME = timedelta(minutes=5)
REFRESH_LIFETIME = timedelta(days=30)
CLIENT_LIFETIME = timedelta(days=365)  # A client that is forgotten may not think to register anew.
# The answer to a refresh is held back this long. Another refresh that came meanwhile cannot have known of it.
AT_ONCE = timedelta(seconds=0.5)


@dataclass
class _Token(AuthorizationCodeMixin, TokenMixin):
    row: ClientToken

    def check_client(self, client: Client) -> bool:
        return self.row.consent.client_id == client.row.id

    def get_redirect_uri(self) -> str:
        return self.row.consent.redirect_uri

    def get_scope(self) -> None:
        return None

    def spend(self) -> None:
        ClientToken.objects.filter(hash=self.row.hash, spent_at=None).update(spent_at=timezone.now())


class Server(AuthorizationServer[Client, Identity]):
    """For one request."""

    defer_anonymous_errors = False

    def __init__(self, published: Client | None = None) -> None:
        super().__init__(Client, ClientToken)
        self._published, self._arrived_at = published, arrived_at.get() or timezone.now()
        self.register_token_generator("default", _successors)
        self.register_grant(_CodeGrant, [_Pkce(), _check_resource])
        self.register_grant(_RefreshGrant, [_check_resource])
        self.register_endpoint(_Revocation)
        self.register_extension(_Issuer())

    def query_client(self, client_id: str) -> Client | None:
        is_published = self._published and self._published.row.id == client_id
        return self._published if is_published else stored_client(client_id)

    def save_token(self, token: dict[str, Any], request: Request) -> None:
        now, consent = timezone.now(), request.user.consent
        ClientToken.objects.filter(expires_at__lte=now).delete()
        _store(token["access_token"], Kind.ACCESS, consent, timedelta(seconds=token["expires_in"]))
        _store(token["refresh_token"], Kind.REFRESH, consent, REFRESH_LIFETIME)
        OAuthClient.objects.filter(id=consent.client_id).update(expires_at=now + CLIENT_LIFETIME)

    def unspent(self, token: str, kind: Kind, client: Client) -> _Token | None:
        """One that comes a second time has been copied, and nobody can tell which holder is the client."""
        row = find_token(token, kind)
        if row is None or not _Token(row).check_client(client):
            return None
        if row.spent_at and (kind == Kind.CODE or self._arrived_at > row.spent_at + AT_ONCE):
            sign_out(row.consent.agent, f"its {kind} token was used twice", by="node")
            return None
        return _Token(row)


class _CodeGrant(AuthorizationCodeGrant[Client, Identity, _Token]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def save_authorization_code(self, code: str, request: Request) -> None:
        request.client.row.expires_at = timezone.now() + CLIENT_LIFETIME
        request.client.row.save()
        consent = Consent(agent=request.user, client=request.client.row, resource=mcp_url())
        consent.redirect_uri = str(self.redirect_uri)
        consent.code_challenge = request.payload.data["code_challenge"]
        consent.save()
        _store(code, Kind.CODE, consent, CODE_LIFETIME)

    def query_authorization_code(self, code: str, client: Client) -> _Token | None:
        return self.server.unspent(code, Kind.CODE, client)

    def delete_authorization_code(self, authorization_code: _Token) -> None:
        authorization_code.spend()

    def authenticate_user(self, authorization_code: _Token) -> Identity:
        return authorization_code.row.consent.agent


class _RefreshGrant(RefreshTokenGrant[Client, Identity, _Token]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: Server

    def authenticate_refresh_token(self, refresh_token: str) -> _Token | None:
        return self.server.unspent(refresh_token, Kind.REFRESH, self.client)

    def revoke_old_credential(self, refresh_token: _Token) -> None:
        refresh_token.spend()

    def authenticate_user(self, refresh_token: _Token) -> Identity:
        return refresh_token.row.consent.agent

    def _validate_token_scope(self, token: _Token) -> None:
        """Scopes mean nothing here, so a client may repeat those that it asked for."""


class _Revocation(RevocationEndpoint[Client, Identity, _Token]):
    def query_token(self, token_string: str, token_type_hint: str) -> _Token | None:
        row = find_token(token_string, Kind.ACCESS, Kind.REFRESH)
        return _Token(row) if row else None

    def revoke_token(self, token: _Token, request: Request) -> None:
        sign_out(token.row.consent.agent, "it asked to", by=token.row.consent.agent.name)


class _Pkce(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]

    def is_code_challenge_required(self, request: Request) -> bool:
        return True

    def get_authorization_code_challenge(self, authorization_code: _Token) -> str:
        return authorization_code.row.consent.code_challenge

    def get_authorization_code_challenge_method(self, authorization_code: _Token) -> str:
        return "S256"


class _Issuer(IssuerParameter):
    def get_issuer(self) -> str:
        return node_url()


def _check_resource(grant: _CodeGrant | _RefreshGrant) -> None:
    """RFC 8707. A client that names no resource gets the only one."""

    def check(*_arguments: object) -> None:
        if not all(map(is_this_resource, filter(None, grant.request.payload.datalist.get("resource", [])))):
            raise OAuth2Error(f"The only resource here is {mcp_url()}.", error="invalid_target")

    grant.register_hook(check, after=grant.validate_token_request)
    if isinstance(grant, _CodeGrant):
        grant.register_hook(check, after=grant.validate_authorization_request_payload)


def _successors(*, request: Request, grant_type: str, **_others: object) -> dict[str, Any]:
    """Derived from what is spent, so that two refreshes at once get one pair, with only hashes stored."""
    spent = request.form["refresh_token" if grant_type == "refresh_token" else "code"].encode()
    pair = {
        name: TOKEN_PREFIX + encode_base64url(node_keys().derive(f"client {name}", spent))
        for name in ("access_token", "refresh_token")
    }
    return {**pair, "token_type": "Bearer", "expires_in": settings.BNW_ACCESS_TOKEN_SECONDS}


def _store(token: str, kind: Kind, consent: Consent, lifetime: timedelta) -> None:
    fields = {"kind": kind, "consent": consent, "expires_at": timezone.now() + lifetime}
    ClientToken.objects.get_or_create(hash=hash_token(token), defaults=fields)
