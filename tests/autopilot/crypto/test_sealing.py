import pytest

from autopilot.crypto import envelopes
from autopilot.crypto.keys import Keys
from autopilot.crypto.sealing import Payload, seal, seal_to_self, unseal
from autopilot.errors import BadEvidence

ONE, TWO, OUTSIDER = (Keys.generate() for _ in range(3))


def test_a_seal_opens_for_each_reader_and_in_its_own_context_alone():
    payload = Payload(b"4111 1111")
    sealed = seal(payload, [ONE.public, TWO.public], "input/1")

    assert unseal(sealed, ONE, "input/1") == unseal(sealed, TWO, "input/1") == payload
    assert payload.data not in sealed
    for reader, context in [(OUTSIDER, "input/1"), (ONE, "input/2")]:
        with pytest.raises(BadEvidence):
            unseal(sealed, reader, context)


def test_a_seal_to_oneself_opens_for_nobody_else_and_is_never_the_same_twice():
    payload = Payload(b"4111 1111")
    sealed, again = (seal_to_self(payload, ONE, "input/1") for _ in range(2))

    assert unseal(sealed, ONE, "input/1") == payload
    assert (payload.data in sealed, sealed[-25:-16] == again[-25:-16]) == (False, False)
    for reader, context in [(OUTSIDER, "input/1"), (ONE, "input/2")]:
        with pytest.raises(BadEvidence):
            unseal(sealed, reader, context)


@pytest.mark.parametrize("sealing", [lambda *of: seal(of[0], [ONE.public], of[2]), seal_to_self])
def test_no_byte_of_a_seal_can_be_changed_or_cut(sealing):
    sealed = sealing(Payload(b"data"), ONE, "c")

    for at in range(len(sealed)):
        for spoilt in (sealed[:at], sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :]):
            with pytest.raises(BadEvidence):
                unseal(spoilt, ONE, "c")


def test_equal_data_has_unrelated_hashes():
    assert Payload(b"yes").hash != Payload(b"yes").hash


def test_no_character_of_an_envelope_can_be_changed():
    envelope = envelopes.sign(ONE, "grant", {"sub": "a"})
    assert envelopes.verify(envelope, "grant", ONE.public)["sub"] == "a"

    for at, char in enumerate(envelope):
        with pytest.raises(BadEvidence):
            envelopes.verify(envelope[:at] + "AB"[char == "A"] + envelope[at + 1 :], "grant", ONE.public)


@pytest.mark.parametrize(("kind", "signer"), [("result", ONE), ("grant", TWO)])
def test_an_envelope_does_not_pass_for_another_kind_or_signer(kind, signer):
    with pytest.raises(BadEvidence):
        envelopes.verify(envelopes.sign(ONE, "grant", {}), kind, signer.public)
