"""A receipt: the chain of descriptor, grant, invocation and result, checkable with nothing but itself."""

from dataclasses import dataclass
from typing import Any

from autopilot.crypto import envelopes
from autopilot.crypto.cards import Card, read_card
from autopilot.crypto.envelopes import Claims
from autopilot.crypto.keys import decode_base64url, encode_base64url
from autopilot.crypto.sealing import SALT_BYTES, Payload
from autopilot.errors import BadEvidence

VERSION = 1
_ENVELOPES = ("provider", "requester", "descriptor", "invocation", "result")
_PARTS = {"type", "version", *_ENVELOPES, "grant", "input", "answer"}


@dataclass(frozen=True)
class Chain:
    provider: Card
    requester: Card
    descriptor: Claims
    result: Claims


def assemble(*, input_payload: Payload | None, answer: Payload | None, **signed: str) -> dict[str, Any]:
    """`signed` are the two cards and the four envelopes. An empty grant means that there was none."""
    return {
        "type": "receipt",
        "version": VERSION,
        **{name: envelope or None for name, envelope in signed.items()},
        "input": _disclose(input_payload),
        "answer": _disclose(answer),
    }


def verify_receipt(receipt: object) -> Chain:
    """Proves what these two keys signed. Whose keys they are is for the reader to know."""
    if not isinstance(receipt, dict) or receipt.get("type") != "receipt":
        raise BadEvidence("This is not a receipt. `bnw invoke receipt ID` writes one.")
    _require(receipt.get("version") == VERSION, f"The receipt is not in format version {VERSION}.")
    _require(set(receipt) == _PARTS, "The receipt lacks a part, or has one that nobody signed.")
    _require(all(isinstance(receipt[name], str) for name in _ENVELOPES), "An envelope is missing.")
    provider, requester = read_card(receipt["provider"]), read_card(receipt["requester"])
    descriptor = envelopes.verify(receipt["descriptor"], "descriptor", provider.keys)
    invocation = envelopes.verify(receipt["invocation"], "invocation", requester.keys)
    result = envelopes.verify(receipt["result"], "result", provider.keys)

    _require(invocation.get("aud") == provider.keys.id, "The invocation is addressed to another provider.")
    _require(
        (result.get("request"), result.get("invocation"), result.get("sub"))
        == (envelopes.digest(receipt["invocation"]), invocation.get("id"), requester.keys.id),
        "The result answers another invocation.",
    )
    _require(
        result.get("descriptor") == envelopes.digest(receipt["descriptor"])
        and _names(invocation.get("capability"), descriptor),
        "The descriptor is of another tool or revision.",
    )
    _require(_not_after(result.get("started"), invocation.get("exp")), "The call began after it had expired.")
    _check_grant(receipt["grant"], provider, descriptor, result)
    _check_disclosed(receipt["input"], invocation.get("input"), "input")
    _check_disclosed(receipt["answer"], result.get("answer"), "answer")
    return Chain(provider, requester, descriptor, result)


def _check_grant(envelope: object, provider: Card, descriptor: Claims, result: Claims) -> None:
    if not isinstance(envelope, str):
        # Only what never ran can do without: a rejection, or an answer by hand.
        unauthorized = envelope is None and result.get("grant") is None and result.get("started") is None
        _require(unauthorized, "The grant is missing.")
        return
    grant = envelopes.verify(envelope, "grant", provider.keys)
    _require(
        (result.get("grant"), result.get("sub"), descriptor.get("capability"))
        == (envelopes.digest(envelope), grant.get("sub"), grant.get("capability")),
        "The grant is for another call, requester or tool.",
    )
    _require(
        _not_after(result.get("started"), grant.get("exp")), "The grant had expired when the call began."
    )


def _names(asked: object, descriptor: Claims) -> bool:
    """A requester names a tool by its name, its id or a prefix of that."""
    if not isinstance(asked, str) or not asked:
        return False
    return asked == descriptor.get("tool") or str(descriptor.get("capability")).startswith(asked)


def _not_after(moment: object, limit: object) -> bool:
    if moment is None or limit is None:
        return True
    return isinstance(moment, int) and isinstance(limit, int) and moment <= limit


def _disclose(payload: Payload | None) -> dict[str, str] | None:
    if payload is None:
        return None
    try:
        return {"salt": encode_base64url(payload.salt), "text": payload.data.decode()}
    except UnicodeDecodeError:
        return {"salt": encode_base64url(payload.salt), "base64url": encode_base64url(payload.data)}


def _check_disclosed(disclosed: object, signed_hash: object, name: str) -> None:
    try:
        match disclosed:
            case None:
                return
            case {"salt": str(salt), "text": str(text), **rest} if not rest:
                payload = Payload(text.encode(), decode_base64url(salt))
            case {"salt": str(salt), "base64url": str(encoded), **rest} if not rest:
                payload = Payload(decode_base64url(encoded), decode_base64url(salt))
            case _:
                raise ValueError(name)
    except ValueError:
        raise BadEvidence(f"The receipt's {name} cannot be read.") from None
    # With a salt of any other length, bytes could be moved between it and the data.
    matches = len(payload.salt) == SALT_BYTES and payload.hash == signed_hash
    _require(matches, f"The {name} is not the one that was signed.")


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise BadEvidence(otherwise)
