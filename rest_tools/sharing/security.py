"""What a document says about authentication."""

from collections import Counter
from collections.abc import Iterable, Iterator

from autopilot.errors import Invalid
from autopilot.services.auth import Auth, Slot
from autopilot.services.auth_options import KEY_LOCATIONS
from autopilot.services.connection import Connection
from autopilot.services.oauth.choosing import Declared, oauth_client
from autopilot.services.oauth.client import AUTHORIZATION_CODE, FLOWS, OFFLINE_SCOPES, OAuthClient
from autopilot.text import plural
from rest_tools.sharing.login import login_client
from rwx.openapi import Document, Operation, SecurityScheme

# The implicit flow is not used, but its sign-in page and its scopes serve a token endpoint given by hand.
_FLOWS = [*FLOWS.items(), (AUTHORIZATION_CODE, "implicit")]


def declared_auth(document: Document) -> list[Auth]:
    """What the document's security schemes suggest, with the owner's part left empty."""
    found = []
    for scheme in document.security_schemes.values():
        if scheme.type == "http" and scheme.scheme in ("bearer", "basic"):
            found.append(Auth(scheme.scheme))
        elif scheme.type == "apiKey" and scheme.location in KEY_LOCATIONS and scheme.parameter:
            found.append(Auth("api-key", api_key_name=scheme.parameter, api_key_in=scheme.location))
        elif scheme.type in ("oauth2", "openIdConnect"):
            found.append(Auth("oauth", oauth_scheme=scheme.name))
    return found


def client_from(document: Document, connection: Connection, api: str) -> OAuthClient | None:
    if connection.auth.kind == "login":
        return login_client(document, connection, api)
    if connection.auth.kind != "oauth":
        return None
    # Relative endpoints belong to the server that is called, which need not be the document's.
    on_server = Document.from_raw(document.raw | {"paths": {}, "servers": [{"url": connection.server}]})
    return oauth_client(api, connection, list(declared_flows(on_server)))


def declared_flows(document: Document) -> Iterator[Declared]:
    for scheme in document.security_schemes.values():
        for name, key in _FLOWS:
            if flow := scheme.flows.get(key):
                token_url = "" if key == "implicit" else flow.token_url
                urls = (flow.authorization_url or "", token_url or "", flow.refresh_url or "")
                offline = next((each for each in OFFLINE_SCOPES if each in flow.scopes), "")
                yield Declared(scheme.name, name, *urls, offline_scope=offline)
        if scheme.metadata_url:
            yield Declared(scheme.name, discovery=scheme.metadata_url)


def missing_keys(document: Document, shared: Iterable[tuple[Operation, Connection]]) -> list[str]:
    """A note for each credential that is not sent, where the document wants it beside one that is."""
    counts = Counter(slot for each in shared for slot in _lacking(document, *each))
    return [
        f"The document wants credentials together, and {name} is not sent for {plural(count, 'tool')}. "
        f"Add --secret-{place} {name}=SECRET."
        for (place, name), count in counts.items()
    ]


def _lacking(document: Document, operation: Operation, connection: Connection) -> list[Slot]:
    sent, partly_met = set(map(_folded, connection.slots)), []
    for requirement in operation.security:
        schemes = filter(None, map(document.security_schemes.get, requirement))
        wanted = set(filter(None, map(_slot_of, schemes)))
        lacking = sorted(slot for slot in wanted if _folded(slot) not in sent)
        if len(lacking) < len(wanted):
            partly_met.append(lacking)
    return min(partly_met, key=len, default=[])


def _slot_of(scheme: SecurityScheme) -> Slot | None:
    if scheme.type == "apiKey":
        return (scheme.location, scheme.parameter) if scheme.location and scheme.parameter else None
    return None if scheme.type == "mutualTLS" else ("header", "Authorization")


def _folded(slot: Slot) -> Slot:
    return slot[0], slot[1].lower()


def check_issuers(oauth: OAuthClient, trusted: set[str]) -> None:
    for origin in sorted(oauth.issuers - trusted):
        raise Invalid(
            f"the document now has tokens come from {origin}, which would be given the client secret. "
            "Add --allow-new-issuer to agree to that.",
            code="consent_required",
        )
