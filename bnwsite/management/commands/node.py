from argparse import Namespace

from autopilot.access import node
from autopilot.access.audit import COMMAND_LINE, entry_as_json
from autopilot.cli import Answer, CommandGroup, action, argument, table
from autopilot.cli.arguments import LIMIT
from autopilot.invocations.retention import purge, retention_days, set_retention
from autopilot.models import AuditEntry
from autopilot.text import plural, shorten


def days_or_forever(text: str) -> int | str:
    return text if text == "forever" else int(text)


class Command(CommandGroup):
    help = "This node: who it is, how it is doing, and its records."

    @action(argument("--name", help="change what this node calls itself on its card"), name="id")
    def show_id(self, options: Namespace) -> Answer:
        """Show this node's id, and the card by which another node adds it."""
        if options.name:
            node.rename_node(options.name, by=COMMAND_LINE)
        card = node.node_card()
        data = {"id": card.keys.id, "name": card.name, "url": card.url, "card": card.envelope}
        text = f"Id       {card.keys.id}\nName     {card.name}\nAddress  {card.url}\nCard     {card.envelope}"
        return Answer(data, text, "On the other node: bnw contact add ADDRESS_OR_CARD")

    @action(argument("--rotate", action="store_true", help="make a new token; the old one stops working"))
    def token(self, options: Namespace) -> Answer:
        """Show the owner's token for the local API. It can do everything: never give it to an agent."""
        token = node.rotate_owner_token(by=COMMAND_LINE) if options.rotate else node.owner_token()
        return Answer({"token": token}, token)

    @action(LIMIT)
    def audit(self, options: Namespace) -> Answer:
        """Show who shared, granted, approved or changed what, the newest first."""
        entries = list(AuditEntry.objects.order_by("-id")[: options.limit])
        cells = [
            [
                f"{each.at:%Y-%m-%d %H:%M:%S}",
                each.actor,
                each.action,
                shorten(each.subject, 40),
                each.detail_in_words,
            ]
            for each in entries
        ]
        text = (
            table(["AT (UTC)", "WHO", "DID", "TO", "DETAIL"], cells)
            if entries
            else "Nothing has been decided yet."
        )
        return Answer({"entries": [entry_as_json(each) for each in entries]}, text)

    @action(
        argument("days", nargs="?", type=days_or_forever, metavar="DAYS", help="a number of days, or forever")
    )
    def retention(self, options: Namespace) -> Answer:
        """Show or set how long finished calls keep their input and output. Signed records always stay."""
        purged = 0
        if options.days is not None:
            set_retention(None if options.days == "forever" else options.days, by=COMMAND_LINE)
            purged = purge()
        days = retention_days()
        text = f"Inputs and outputs are kept {'for ever' if days is None else 'for ' + plural(days, 'day')}."
        return Answer(
            {"days": days, "purged": purged},
            text,
            f"Purged those of {plural(purged, 'call')}." if purged else "",
        )
