import json
import sys
import tempfile
from argparse import ArgumentTypeError, Namespace
from dataclasses import asdict
from pathlib import Path

from django.utils import timezone

from autopilot.doors.cli import CommandGroup, Printout, action, argument, table
from autopilot.doors.cli.arguments import LIMIT, read_hidden
from autopilot.doors.cli.setup import SetupActions
from autopilot.errors import Invalid
from autopilot.home import private_file, running_node
from autopilot.invocations.archive import find_archived, verify_archive
from autopilot.invocations.retention import ARCHIVE, RETENTION, in_words, periods, purge, set_periods
from autopilot.invocations.space import make_shrinkable
from autopilot.models import AuditEntry
from autopilot.options import Option
from autopilot.people import node
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.audit import entry_as_json
from autopilot.people.login_links import LINK_MINUTES, new_login_link
from autopilot.startup import adopt_database
from autopilot.text import plural, shorten
from bnwsite.backups import needing_room, restore_backup, write_backup
from bnwsite.signin.passwords import MAX_PASSWORD_LENGTH, set_password
from bnwsite.status import examine


def days_or_forever(text: str) -> int | str:
    if text != "forever" and not text.isdecimal():
        raise ArgumentTypeError("must be a number of days, such as 90, or forever")
    return text if text == "forever" else int(text)


class Command(SetupActions, CommandGroup):
    help = "This node: who it is, how it is doing, and its records."

    @action(argument("--name", help="change what this node calls itself on its card"), name="id")
    def show_id(self, options: Namespace) -> Printout:
        """Show this node's id, and the card by which another node adds it."""
        if options.name:
            node.rename_node(options.name, by=COMMAND_LINE)
        card = node.node_card()
        data = {"id": card.keys.id, "name": card.name, "url": card.url, "card": card.envelope}
        address = card.url or "none, until it runs or has a BNW_PUBLIC_URL"
        text = f"Id       {card.keys.id}\nName     {card.name}\nAddress  {address}\nCard     {card.envelope}"
        return Printout(data, text, "On the other node: bnw contact add ADDRESS_OR_CARD")

    @action(argument("--password", action="store_true", help="set a password, read from standard input"))
    def login(self, options: Namespace) -> Printout:
        """Print a one-time link that signs you in to the console."""
        if options.password:
            set_password(read_hidden("New password", 4 * MAX_PASSWORD_LENGTH).rstrip("\r\n"))
        link = new_login_link()
        hint = f"It works once, within {LINK_MINUTES} minutes."
        if running_node() is None:
            hint += " No node is running on this home: start it with `bnw up`."
        return Printout({"url": link}, link, hint)

    @action(needs_home=False)
    def status(self, options: Namespace) -> Printout:
        """Say how the node is doing, and how to mend what is wrong."""
        status = examine()
        lines = [f"{name.replace('_', ' ').capitalize():<16} {value}" for name, value in status.facts.items()]
        verdict = [f"- {problem.message}" for problem in status.problems] or ["Nothing is wrong."]
        data = {
            "ok": not status.problems,
            **status.facts,
            "problems": [each.as_json() for each in status.problems],
        }
        failed = bool(status.problems) and not options.json
        return Printout(data, "\n".join([*lines, "", *verdict]), exit_code=int(failed))

    @action(
        argument("file", nargs="?", metavar="FILE", help="default: a new file in this folder"),
        argument("--force", action="store_true", help="write over FILE"),
        needs_home=False,  # It may be full or read-only.
    )
    def backup(self, options: Namespace) -> Printout | None:
        """Write the database, keys and secrets to one file. The node may be running."""
        if options.file == "-":
            if options.json or sys.stdout.isatty():
                raise Invalid("A backup to standard output needs a pipe or a file there, and no --json.")
            write_backup(sys.stdout.buffer, Path(tempfile.gettempdir()))
            return None
        path = Path(options.file or ".")
        if path.is_dir():
            path /= f"bnw-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if path.exists() and not options.force:
            raise Invalid(f"{path} exists already. Choose another name, or add --force.", code="exists")
        with needing_room(path.parent), private_file(path) as file:
            write_backup(file, path.parent)
        size = path.stat().st_size
        return Printout(
            {"file": str(path), "size": size},
            f"Wrote {path} ({size:,} bytes).",
            "It holds this node's keys and secrets, unencrypted. Keep it as safe as they are.",
        )

    @action(argument("file", metavar="FILE"), needs_home=False)
    def restore(self, options: Namespace) -> Printout:
        """Bring a stopped node back to a backup. Requests that were unfinished in it fail, and never run."""
        restored = restore_backup(options.file, by=COMMAND_LINE)
        lines = [f"Restored the node {restored.id} as it was at {restored.backed_up_at}."]
        if restored.ended:
            lines.append(f"{plural(restored.ended, 'unfinished request')} may have run since, and failed.")
        if restored.replaced:
            lines.append(f"What was here before is in {restored.replaced}.")
        hint = "Tokens, grants and policies are as they were then: repeat any revocation made since."
        return Printout(asdict(restored), "\n".join(lines), hint)

    @action(needs_home=False)
    def adopt(self, options: Namespace) -> Printout:
        """Go on with a database that is empty, or an older copy. Requests that are unfinished in it fail."""
        ended = adopt_database(by=COMMAND_LINE)
        text = f"The node now uses this database. {plural(ended, 'unfinished request')} failed."
        hint = "Idempotency keys that it lacks are forgotten. Repeat any revocation that it lacks."
        return Printout({"ended": ended}, text, hint)

    @action(argument("--rotate", action="store_true", help="make a new token; the old one stops working"))
    def token(self, options: Namespace) -> Printout:
        """Show the owner's token for the local API. It can do everything: never give it to an agent."""
        node.check_first_owner_is_here()
        token = node.rotate_owner_token(by=COMMAND_LINE) if options.rotate else node.owner_token()
        return Printout({"token": token}, token)

    @action(LIMIT)
    def audit(self, options: Namespace) -> Printout:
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
        return Printout({"entries": [entry_as_json(each) for each in entries]}, text)

    @action(
        argument("days", nargs="?", type=days_or_forever, metavar="DAYS", help="a number of days, or forever")
    )
    def retention(self, options: Namespace) -> Printout:
        """Show or set how long finished calls keep their input and output. Their signed records stay."""
        days, purged, _, hint = _apply_period(RETENTION, options.days)
        text = f"Inputs and outputs are kept {in_words(days)}."
        done = f"Purged those of {plural(purged, 'call')}. " if purged else ""
        return Printout({"days": days, "purged": purged}, text, (done + hint).strip())

    @action(
        argument(
            "days", nargs="?", type=days_or_forever, metavar="DAYS", help="a number of days, or forever"
        ),
        argument("--find", metavar="ID", help="print the receipt of an archived call"),
        argument("--verify", action="store_true", help="check every receipt in the archive"),
    )
    def archive(self, options: Namespace) -> Printout:
        """Show or set how long finished calls stay in the database. Then they are archived as receipts."""
        if (options.days is not None) + (options.find is not None) + options.verify > 1:
            raise Invalid("Give only one of DAYS, --find and --verify.", code="usage")
        if options.find is not None:
            record = find_archived(options.find)
            found = record["receipt"] or record
            return Printout(found, json.dumps(found, indent=2))
        if options.verify:
            files, calls = verify_archive()
            text = f"Valid: {plural(calls, 'call')} in {plural(files, 'file')}."
            return Printout({"valid": True, "files": files, "calls": calls}, text)
        days, _, archived, hint = _apply_period(ARCHIVE, options.days)
        text = f"Finished calls stay in the database {in_words(days)}."
        done = f"Archived {plural(archived, 'call')}. " if archived else ""
        return Printout({"days": days, "archived": archived}, text, (done + hint).strip())


def _apply_period(period: Option, given: int | str | None) -> tuple[int | None, int, int, str]:
    """The period as it now is, the numbers of calls purged and archived, and a hint."""
    if given is None:
        return periods()[period.name], 0, 0, ""
    days = given if isinstance(given, int) else None
    set_periods({period.name: days}, by=COMMAND_LINE)
    purged, archived = purge()
    needs = make_shrinkable()
    hint = f"The database reuses freed room, but its file shrinks only once you have run this {needs}."
    return days, purged, archived, hint if needs else ""
