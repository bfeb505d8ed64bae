"""The door for other nodes, met with envelopes that no honest node would send."""

import json
import time
import uuid

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autopilot.crypto import envelopes
from autopilot.crypto.cards import read_card, sign_card
from autopilot.crypto.keys import Keys
from autopilot.crypto.sealing import Payload, seal
from autopilot.peers import protocol
from tests.support.shop import payment, share_shop


class Stranger:
    def __init__(self, http):
        self.http, self.keys = http, Keys.generate()
        self.provider = read_card(http.get(protocol.CARD_PATH).json()["card"]).keys

    def invocation(self, tool, tool_input, **changed):
        data = tool_input if isinstance(tool_input, bytes) else json.dumps(tool_input).encode()
        payload, invocation_id = Payload(data), uuid.uuid4().hex
        claims = {
            "id": invocation_id,
            "capability": tool,
            "input": payload.hash,
            "exp": int(time.time()) + 60,
        }
        sealed = seal(payload, [self.provider], f"input/{self.keys.id}/{invocation_id}")
        return self.sign("invocation", **claims | changed), sealed

    def sign(self, kind, **claims):
        return envelopes.sign(self.keys, kind, {"id": uuid.uuid4().hex, "aud": self.provider.id, **claims})

    def post(self, kind, envelope, body=b""):
        headers = {"BNW-Card": sign_card(self.keys, "owner").envelope, "BNW-Envelope": envelope}
        answer = self.http.post(protocol.PATHS[kind], headers=headers, content=body)
        return json.loads(protocol.read_reply(answer.content, envelope, self.keys, self.provider))

    def refusal(self, *request):
        return self.post(*request)["error"]["code"]


@pytest.fixture
def http(served):
    with httpx.Client(base_url=served.url, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture
def stranger(http):
    return Stranger(http)


@pytest.fixture
def shop(served, upstream):
    return share_shop(served, upstream, "--mode", "auto", "--access", "anyone")


def test_a_replayed_invocation_is_refused_and_ran_once(served, stranger, shop, upstream):
    envelope, sealed = stranger.invocation(shop.pay, payment())
    assert "error" not in stranger.post("invocation", envelope, sealed)

    assert stranger.refusal("invocation", envelope, sealed) == "replayed"

    served.bnw("invoke", "show", envelopes.peek(envelope, "invocation")["id"], "--wait", "30")
    assert len(upstream.seen) == 1


def test_any_other_request_counts_once_too(stranger):
    envelope = stranger.sign("offers-request")

    assert "offers" in stranger.post("offers-request", envelope)
    assert stranger.refusal("offers-request", envelope) == "replayed"


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({"aud": "0" * 32}, "misaddressed"),
        ({"exp": 1_700_000_000}, "expired"),
        ({"iat": 1_700_000_000}, "expired"),
        ({"iat": 10**40}, "expired"),
        ({"iss": "0" * 32}, "bad_signature"),
        ({"type": "fetch"}, "bad_evidence"),
        ({"version": 2}, "unknown_version"),
        ({"input": "0" * 64}, "bad_evidence"),
        ({"id": "0" * 32}, "bad_evidence"),
        ({"id": "../x"}, "bad_evidence"),
        ({"capability": ["a"]}, "bad_evidence"),
        ({"capability": "\ud800\0"}, "unknown_tool"),
    ],
)
def test_a_faulty_envelope_is_refused(stranger, shop, upstream, changed, code):
    assert stranger.refusal("invocation", *stranger.invocation(shop.pay, payment(), **changed)) == code
    assert upstream.seen == []


@pytest.mark.parametrize("data", [b'/* c */ {"id": "1"}', b'{"id": "1", "id": "2"}', "{}".encode("utf-16")])
def test_an_input_that_parsers_would_read_differently_is_refused(stranger, shop, data):
    assert stranger.refusal("invocation", *stranger.invocation(shop.read, data)) == "invalid"


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=40),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)
_CLAIMS = st.sampled_from(["id", "capability", "input", "exp", "iat", "invocation", "signed_at"])


def test_whatever_a_node_signs_it_gets_a_signed_reply(stranger, served, upstream):
    tool = share_shop(served, upstream).pay

    @settings(max_examples=80, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(list(protocol.PATHS)), st.dictionaries(_CLAIMS, _VALUES, max_size=2))
    def check(kind, changed):
        usual = {"type": kind, "invocation": "0" * 32, "signed_at": int(time.time())}
        envelope, sealed = stranger.invocation(tool, payment(), **usual | changed)
        assert {"error", "offers"} & set(stranger.post(kind, envelope, sealed))

    check()


def test_an_altered_or_borrowed_part_is_refused(http, stranger, shop, upstream):
    envelope, sealed = stranger.invocation(shop.pay, payment())
    other_envelope, other_sealed = stranger.invocation(shop.pay, payment(999))
    header, _, signature = envelope.split(".")
    spliced = ".".join([header, other_envelope.split(".")[1], signature])
    thief = Stranger(http)
    claims = envelopes.peek(envelope, "invocation") | {"iss": thief.keys.id}

    assert stranger.refusal("invocation", spliced, other_sealed) == "bad_signature"
    assert stranger.refusal("invocation", envelope, other_sealed) == "bad_evidence"
    assert stranger.refusal("invocation", envelope, sealed[:-1] + bytes([sealed[-1] ^ 1])) == "bad_evidence"
    assert thief.refusal("invocation", envelope, sealed) == "bad_signature"
    assert thief.refusal("invocation", thief.sign("invocation", **claims), sealed) == "bad_evidence"
    assert upstream.seen == []


@pytest.mark.parametrize("kind", ["fetch", "cancel"])
def test_anothers_invocation_looks_like_none(http, stranger, shop, kind):
    envelope, sealed = stranger.invocation(shop.pay, payment())
    stranger.post("invocation", envelope, sealed)
    claims = envelopes.peek(envelope, "invocation")
    other = Stranger(http)

    asked = other.sign(kind, invocation=claims["id"], signed_at=claims["iat"])

    assert other.refusal(kind, asked) == "unknown_invocation"


@pytest.mark.parametrize("path", protocol.PATHS.values())
def test_an_unsigned_request_is_refused(http, path):
    assert http.post(path).status_code == 401
    assert http.post(path, headers={"BNW-Card": "a.b.c", "BNW-Envelope": "a.b.c"}).status_code == 400


def test_strangers_can_neither_fill_the_disk_nor_bury_the_queue(make_node, upstream):
    node = make_node().start()
    shop = share_shop(node, upstream, "--mode", "ask", "--access", "anyone")
    with httpx.Client(base_url=node.url, trust_env=False, verify=False) as http:
        first, *others, last = (Stranger(http) for _ in range(11))

        def ask(who, note="rent"):
            answer = who.post("invocation", *who.invocation(shop.pay, payment(note=note)))
            return answer.get("state") or answer["error"]["code"]

        assert ask(first, "x" * 70_000) == "too_large"
        assert [ask(first) for _ in range(11)] == ["queued"] * 10 + ["too_many_pending"]
        assert {ask(each) for each in others for _ in range(10)} == {"queued"}
        assert ask(last) == "too_many_pending"

    own = node.bnw("invoke", "call", shop.pay, "-", stdin=payment())
    head, second = node.bnw("provider", "queue", "--limit", "2")["invocations"]
    assert head["id"] == own["id"]
    assert second["requester_name"] == f"stranger {first.keys.id[:8]}"
