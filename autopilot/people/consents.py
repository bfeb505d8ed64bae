"""The tokens of agents whose client signs in by OAuth: finding them, and ending them."""

from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from autopilot.home import mcp_url
from autopilot.models import ClientToken, Consent, Identity
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.tokens import hash_token
from autopilot.terms_version import terms_changed

TOKEN_PREFIX = "bnw1."  # With the format's version. No fixed token has a dot.


def live_tokens() -> QuerySet[ClientToken]:
    return ClientToken.objects.filter(
        expires_at__gt=timezone.now(), consent__agent__removed_at=None, consent__resource=mcp_url()
    )


def find_token(token: str, *kinds: ClientToken.Kind) -> ClientToken | None:
    found = live_tokens().filter(hash=hash_token(token), kind__in=kinds)
    return found.select_related("consent__agent").first()


def sign_out(agent: Identity, reason: str, *, by: Actor | str) -> None:
    """Ends every token of its client. The agent stays, for a new consent. Call inside `write()`."""
    if ClientToken.objects.filter(consent__agent=agent).delete()[0]:
        audit.record(by, "client.sign-out", agent, reason=reason)
        terms_changed()


def is_signed_in(agent: Identity) -> bool:
    return live_tokens().filter(consent__agent=agent, spent_at=None).exists()


def client_as_json(agent: Identity) -> dict[str, Any] | None:
    consent = Consent.objects.filter(agent=agent).select_related("client").first()
    if consent is None:
        return None
    return {
        "id": consent.client_id,
        "name": consent.client.name,
        "redirect_uri": consent.redirect_uri,
        "consented_at": consent.given_at.isoformat(),
        "signed_in": is_signed_in(agent),
    }
