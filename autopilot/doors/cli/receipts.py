"""Printing and checking receipts."""

from argparse import Namespace

from autopilot import calls
from autopilot.access.contract import MAX_OUTPUT_BYTES
from autopilot.crypto.receipts import verify_receipt
from autopilot.doors.cli import (
    Printout,
    action,
    argument,
    pretty,
    progress,
    read_file,
)
from autopilot.doors.cli.arguments import INVOCATION
from autopilot.errors import BadEvidence, CallFailed
from autopilot.invocations.reading import find_invocation, reload
from autopilot.invocations.receipts import receipt_of
from autopilot.models import Invocation, Role
from autopilot.models.ids import is_id
from autopilot.people.identities import find_identity, identities
from autopilot.schemas import read_json

_MAX_RECEIPT_BYTES = 4 * MAX_OUTPUT_BYTES
_KNOWN_NODES = (Role.CONTACT, Role.DEVICE, Role.OWNER)


class ReceiptActions:
    @action(
        INVOCATION, argument("--without-payloads", action="store_true", help="leave out the input and output")
    )
    def receipt(self, options: Namespace) -> Printout:
        """Print a finished invocation's signed chain: descriptor, grant, invocation and result."""
        invocation = find_invocation(options.invocation)
        if invocation.provider_id:
            invocation = follow(invocation, 0)
        receipt = receipt_of(invocation, with_payloads=not options.without_payloads)
        # Escaped, or making hidden characters visible for the terminal would alter what was signed.
        return Printout(
            receipt, pretty(receipt, escape=True), "Save it to a file, and check it: bnw invoke verify FILE"
        )

    @action(
        argument("file", metavar="FILE"),
        argument("--provider", metavar="NAME_OR_ID", help="the node that must have signed"),
    )
    def verify(self, options: Namespace) -> Printout:
        """Check a receipt, offline."""
        chain = verify_receipt(read_json(read_file(options.file, _MAX_RECEIPT_BYTES), what="The receipt"))
        provider_id = chain.provider.keys.id
        if options.provider and _node_id(options.provider) != provider_id:
            raise BadEvidence(
                f"The receipt is signed by {provider_id}, not by that provider.", code="wrong_node"
            )
        known = identities(*_KNOWN_NODES).filter(id=provider_id).first()
        data = {
            "valid": True,
            "provider": provider_id,
            "provider_name": known.name if known else None,
            "requester": chain.requester.keys.id,
            "invocation": chain.result["invocation"],
            "tool": chain.descriptor.get("tool"),
            "state": chain.result.get("state"),
        }
        who = "unknown here" if not known else "this node" if known.is_owner else f"{known.role} {known.name}"
        text = f"Valid: {data['tool']}, {data['state']}, signed by {provider_id} ({who})."
        return Printout(
            data, text, "" if known else "Anyone can make keys: compare that id with the provider's."
        )


def _node_id(given: str) -> str:
    """A whole id stands for itself, whoever may have taken it as a name."""
    return given.lower() if is_id(given.lower()) else find_identity(given, *_KNOWN_NODES).id


def follow(invocation: Invocation, wait: float | None) -> Invocation:
    try:
        return calls.follow(invocation, wait)
    except CallFailed as error:
        # The request stands, so its id must be told.
        progress(f"No news from {invocation.provider}: {error.message}")
        return reload(invocation)
