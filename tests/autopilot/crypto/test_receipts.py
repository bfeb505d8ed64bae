import json

import pytest

from tests.support.shop import payment, share_shop


@pytest.fixture
def receipt_of_a_call(upstream):
    def make(node):
        shop = share_shop(node, upstream, "--mode", "auto")
        invocation = node.bnw("invoke", "call", shop.pay, "-", stdin=payment(note="Zoë\u202e"))
        return node.bnw("invoke", "receipt", invocation["id"])

    return make


def test_no_part_can_be_swapped_dropped_or_added(node, make_node, receipt_of_a_call):
    receipt, sibling, foreign = (
        receipt_of_a_call(node),
        receipt_of_a_call(node),
        receipt_of_a_call(make_node()),
    )
    signed = ["descriptor", "grant", "invocation", "result"]
    forgeries = [
        *({**receipt, part: sibling[part]} for part in [*signed, "input", "answer"]),
        *({**receipt, part: foreign[part]} for part in ["provider", "requester"]),
        *({**receipt, part: None} for part in signed),
        {**receipt, "input": {**receipt["input"], "text": json.dumps(payment(5000))}},
        {**receipt, "note": "paid in full"},
        [],
    ]

    assert node.bnw("invoke", "verify", "-", stdin=receipt)["valid"]
    for forgery in forgeries:
        assert node.refused("invoke", "verify", "-", stdin=forgery)["code"] in (
            "bad_evidence",
            "bad_signature",
        )


def test_a_receipt_as_printed_or_without_its_payloads_verifies(node, receipt_of_a_call):
    invocation_id = node.bnw("invoke", "verify", "-", stdin=receipt_of_a_call(node))["invocation"]
    printed = node.run("invoke", "receipt", invocation_id).out
    bare = node.bnw("invoke", "receipt", invocation_id, "--without-payloads")

    for saved in (printed, printed.replace("\n", "\r\n").encode("utf-16"), bare):
        assert node.bnw("invoke", "verify", "-", stdin=saved)["valid"]
    assert "amount" not in json.dumps(bare)
    assert node.refused("invoke", "verify", "-", "--provider", "0" * 32, stdin=bare)["code"] == "wrong_node"
