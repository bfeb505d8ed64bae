"""The door for other nodes: checks who signed a request, and seals the reply to them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from autopilot.crypto import envelopes
from autopilot.crypto.cards import read_card
from autopilot.errors import BadEvidence, BnwError, Conflict, TooMany, Unauthenticated, Unavailable
from autopilot.invocations.caps import check_input_size
from autopilot.invocations.decisions import cancel
from autopilot.models import Identity, Role
from autopilot.peers import protocol
from autopilot.peers.files import part_of
from autopilot.peers.incoming import asked_invocation, receive, status_of
from autopilot.peers.offers import offers_for
from autopilot.people.node import identity_from, node_card, node_keys
from autopilot.store import database_errors

# For each node that we know, and for all strangers together, in each web process.
REQUESTS_PER_MINUTE = {"offers-request": 120, "invocation": 3000, "fetch": 6000, "cancel": 600, "file": 6000}


@dataclass(frozen=True)
class SignedRequest:
    sender: Identity
    envelope: str
    claims: envelopes.Claims
    http: HttpRequest


def _offers(request: SignedRequest) -> dict[str, Any]:
    return {"offers": offers_for(request.sender)}


def _submit(request: SignedRequest) -> dict[str, Any]:
    size = int(request.http.META.get("CONTENT_LENGTH") or 0)
    check_input_size(request.sender, size - protocol.SEAL_OVERHEAD_BYTES)
    return status_of(receive(request.sender, request.envelope, request.claims, request.http.read(size)))


def _fetch(request: SignedRequest) -> dict[str, Any]:
    return status_of(asked_invocation(request.sender, request.claims))


def _cancel(request: SignedRequest) -> dict[str, Any]:
    return status_of(cancel(asked_invocation(request.sender, request.claims), by=None))


def _file(request: SignedRequest) -> dict[str, Any]:
    return part_of(asked_invocation(request.sender, request.claims), request.claims)


def _signed(kind: str, handle: Callable[[SignedRequest], dict[str, Any]]) -> Callable[..., HttpResponse]:
    @csrf_exempt
    @require_POST
    def view(http: HttpRequest) -> HttpResponse:
        card, envelope = (
            http.headers.get(name, "") for name in (protocol.CARD_HEADER, protocol.ENVELOPE_HEADER)
        )
        try:
            sender = _sender(card, envelope)
        except BnwError as error:
            return JsonResponse(_told(error), status=error.http_status)
        try:
            claims = protocol.check_request(envelope, kind, sender.public_keys, node_keys().id)
            _count(sender, kind, envelope)
            with database_errors():
                status, body = 200, handle(SignedRequest(sender, envelope, claims, http))
        except BnwError as error:
            status, body = error.http_status, _told(error)
        reply = protocol.write_reply(body, envelope, node_keys(), sender.public_keys)
        return HttpResponse(reply, content_type=protocol.REPLY_TYPE, status=status)

    return view


def _told(error: BnwError) -> dict[str, Any]:
    """Why our database is out of order is no business of another node, and may name its host."""
    if isinstance(error, Unavailable):
        error = Unavailable("This node cannot take requests just now.", code=error.code)
    return {"error": error.as_json()}


def _sender(signed_card: str, envelope: str) -> Identity:
    """Who the request claims to be from. A card is public, so only the envelope's signature proves it."""
    if not signed_card or not envelope:
        raise Unauthenticated(f"Send the headers {protocol.CARD_HEADER} and {protocol.ENVELOPE_HEADER}.")
    if max(len(signed_card), len(envelope)) > protocol.MAX_ENVELOPE_LENGTH:
        raise BadEvidence(f"A card or an envelope has at most {protocol.MAX_ENVELOPE_LENGTH} characters.")
    card = read_card(signed_card)
    with database_errors():
        sender = Identity.objects.filter(id=card.keys.id).first() or identity_from(card, Role.STRANGER, "")
    if not sender.is_another_node:
        raise BadEvidence("This door is for other nodes.", code="misaddressed")
    return sender


def _count(sender: Identity, kind: str, envelope: str) -> None:
    counter = f"peer:{kind}:{'strangers' if sender.role == Role.STRANGER else sender.id}:{time.time() // 60}"
    cache.add(counter, 0, timeout=120)
    if cache.incr(counter) > REQUESTS_PER_MINUTE[kind]:
        raise TooMany("Too many requests. Try again in a minute.")
    # The database refuses a repeated invocation. For the rest, a replay would gain nothing anyway.
    if kind != "invocation" and not cache.add(
        f"peer:{envelopes.digest(envelope)}", 1, 2 * protocol.FRESH_SECONDS
    ):
        raise Conflict("This request has been seen before.", code="replayed")


@require_safe
def _card(_request: HttpRequest) -> HttpResponse:
    try:
        with database_errors():
            card = node_card()
    except Unavailable as error:
        return JsonResponse(_told(error), status=error.http_status)
    return JsonResponse({"id": card.keys.id, "card": card.envelope})


_HANDLERS = {
    "offers-request": _offers,
    "invocation": _submit,
    "fetch": _fetch,
    "cancel": _cancel,
    "file": _file,
}

urlpatterns = [
    path(protocol.CARD_PATH.lstrip("/"), _card),
    *(path(protocol.PATHS[kind].lstrip("/"), _signed(kind, handle)) for kind, handle in _HANDLERS.items()),
]
