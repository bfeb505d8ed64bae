"""The subcommands that `bnw contact` and `bnw device` share."""

import os
from argparse import Namespace
from shlex import quote

from autopilot.doors.cli import CommandGroup, Printout, action, argument, pretty, table
from autopilot.doors.cli.arguments import read_text
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.errors import Invalid
from autopilot.models import Role
from autopilot.peers.offers import Offer, fetch_offer, fetch_offers
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.identities import NODE_OPTIONS, find_identity, identities, node_as_json
from autopilot.setup.nodes import add_node, remove_node
from autopilot.setup.plans import Report
from autopilot.text import shorten

_NAME = argument("name", metavar="NAME")


class NodeCommands(CommandGroup):
    role: Role

    @action(
        argument("first", nargs="?", metavar="NAME", help="what you call it (default: what it calls itself)"),
        argument(
            "source", metavar="ADDRESS_OR_CARD", help="its address, its card, or a file that holds the card"
        ),
        argument(
            "--id", dest="expected_id", default="", metavar="ID", help="refuse unless the node has this id"
        ),
        *arguments_for(NODE_OPTIONS),
        *PLAN_ARGUMENTS,
    )
    def add(self, options: Namespace) -> Printout:
        """Add another node, and pin its keys."""
        given = {"name": options.first} | vars(options)
        return applied(
            add_node(self.role, _card_or_address(options.source), given, by=COMMAND_LINE), options, _added
        )

    @action(name="list")
    def list_nodes(self, options: Namespace) -> Printout:
        """List them."""
        rows = list(identities(self.role))
        text = table(["ID", "NAME", "ADDRESS"], [[each.id, each.name, each.url] for each in rows])
        data = {f"{self.role}s": [node_as_json(each) for each in rows]}
        return (
            Printout(data, text)
            if rows
            else Printout(data, "There are none.", f"Add one: bnw {self.role} add ADDRESS")
        )

    @action(_NAME, *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """Make it a stranger again, revoke its grants and end its pending requests."""
        node = find_identity(options.name, self.role)
        removal = remove_node(node, by=COMMAND_LINE)
        return applied(removal, options, lambda report: Printout(report, f"Removed the {self.role} {node}."))

    @action(_NAME, argument("tool", nargs="?", metavar="TOOL", help="show what this one takes"))
    def offers(self, options: Namespace) -> Printout:
        """List the tools that it offers to this node."""
        node = find_identity(options.name, self.role)
        name = quote(node.name)
        if options.tool:
            offer = fetch_offer(node, options.tool)
            parts = [f"{offer.tool} ({_letter(offer)})  {offer.summary}", offer.description]
            text = "\n\n".join(filter(None, [*parts, pretty(offer.input_schema)]))
            hint = f"Call it: bnw invoke call --node {name} {offer.tool} FILE"
            return Printout({"offers": [offer.as_json()]}, text, hint)
        offers = fetch_offers(node)
        data = {"offers": [offer.as_json() for offer in offers]}
        if not offers:
            return Printout(
                data, f"{node} offers you nothing just now.", "Has it added this node? See `bnw node id`."
            )
        cells = [
            [each.capability[:8], each.tool, _letter(each), each.audience, shorten(each.summary, 60)]
            for each in offers
        ]
        text = table(["ID", "TOOL", "LETTER", "AUDIENCE", "SUMMARY"], cells)
        return Printout(data, text, f"See what one takes: bnw {self.role} offers {name} TOOL")


def _added(node: Report) -> Printout:
    step = f"Its tools: bnw {node['role']} offers {quote(node['name'])}"
    step = step if node["url"] else "To call its tools, add it again with --url."
    text = f"Added the {node['role']} {node['name']}, with the id {node['id']}."
    return Printout(node, text, f"Compare that id with `bnw node id` there. {step}")


def _letter(offer: Offer) -> str:
    return offer.label.letter + ("?" if offer.label.marker == "loose" and not offer.label.confirmed else "")


def _card_or_address(source: str) -> str:
    if source == "-" or os.path.isfile(source):  # noqa: PTH113 (a card is too long for Path.is_file)
        return read_text(source, 1 << 16)
    if "://" in source or len(source) > 255:
        return source
    raise Invalid(f"{source} is no file, no card, and no address that starts with https:// or http://.")
