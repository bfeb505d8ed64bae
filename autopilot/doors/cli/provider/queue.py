import time
from argparse import Namespace
from dataclasses import replace
from typing import Any

from autopilot.calls import follow
from autopilot.current import read_current
from autopilot.doors.cli import Printout, action, argument
from autopilot.doors.cli.arguments import INVOCATION, LIMIT, WAIT
from autopilot.doors.cli.invocation_text import current_text, group_text, invocation_answer, request_text
from autopilot.errors import Invalid
from autopilot.invocations import links, notifications
from autopilot.invocations.decisions import Decided, approve, approve_many, decline, decline_many
from autopilot.invocations.groups import named_or_matching
from autopilot.invocations.outcomes import outcome_in_words
from autopilot.invocations.presenting import decided_as_json, queue_as_json, request_as_json
from autopilot.invocations.reading import find_invocation
from autopilot.models.capabilities import LETTERS
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.agents import person_named

RUN_ARGUMENTS = (
    INVOCATION,
    WAIT,
    argument("--revision", type=int, metavar="N", help="refuse if the tool is no longer at this revision"),
)
_NARROWING = (
    argument("--requester", metavar="NAME", help="only this agent's, contact's or device's"),
    argument("--tool", metavar="NAME", help="only those for this tool or API"),
)


def run_now(options: Namespace) -> Printout:
    invocation = approve(find_invocation(options.invocation), by=COMMAND_LINE, revision=options.revision)
    return invocation_answer(follow(invocation, options.wait), fails_with_it=not options.json)


def _decided(decided: Decided) -> Printout:
    lines = [f"{each.id[:12]}  {each.tool}  {outcome_in_words(each)}" for each in decided.invocations]
    lines += [f"{id[:12]}  {error.message}" for id, error in decided.refused.items()]
    text = "\n".join(lines) or "No such request waits."
    return Printout(decided_as_json(decided), text, exit_code=int(bool(decided.refused)))


class QueueActions:
    @action(
        argument("invocation", nargs="?", metavar="ID", help="show this one, however large"),
        LIMIT,
        *_NARROWING,
        argument("--full", action="store_true", help="show each in full, not in groups"),
    )
    def queue(self, options: Namespace) -> Printout:
        """Show unfinished requests by requester and tool, with their input and what each would send."""
        data: dict[str, Any]
        if options.invocation:
            data = {"invocations": [request_as_json(find_invocation(options.invocation))], "count": 1}
        else:
            data = queue_as_json(options.limit, options.requester, options.tool)
        if not data["count"]:
            return Printout(data, "The queue is empty.")
        requests = {each["id"]: each for each in data["invocations"]}
        if options.invocation or options.full:
            blocks = [request_text(each) for each in requests.values()]
        else:
            blocks = [group_text(group, requests) for group in data["groups"]]
        if left_out := data["count"] - len(requests):
            blocks.append(f"{left_out:,} more. Raise --limit to see them.")
        return Printout(
            data, "\n\n".join(blocks), "Answer one: bnw provider run ID, or bnw provider decline ID"
        )

    @action(INVOCATION)
    def current(self, options: Namespace) -> Printout:
        """Show what is there now, for a waiting DELETE, PUT or PATCH. The read is a call of your own."""
        current = read_current(find_invocation(options.invocation), by=COMMAND_LINE)
        return Printout(current.as_json(), current_text(current))

    @action(*RUN_ARGUMENTS, argument("more", nargs="*", default=[], metavar="ID", help="others to run too"))
    def run(self, options: Namespace) -> Printout:
        """Approve queued requests, and wait for their results."""
        if not options.more:
            return run_now(options)
        decided = approve_many(
            dict.fromkeys([options.invocation, *options.more], options.revision), by=COMMAND_LINE
        )
        end = time.monotonic() + (options.wait or 0)
        decided.invocations = [
            follow(each, None if options.wait is None else max(end - time.monotonic(), 0))
            for each in decided.invocations
        ]
        ended_badly = not options.json and any(each.error_code for each in decided.invocations)
        return replace(_decided(decided), exit_code=int(ended_badly or bool(decided.refused)))

    @action(
        argument("ids", nargs="*", default=[], metavar="ID", help="invocations' ids, or the starts of them"),
        *_NARROWING,
        argument("--reason", default="", help="what the requester is told"),
    )
    def decline(self, options: Namespace) -> Printout:
        """Answer requests with a signed rejection: those named, or all of a requester or a tool."""
        ids = named_or_matching(options.ids, options.requester, options.tool)
        if len(options.ids) == 1:
            return invocation_answer(decline(find_invocation(ids[0]), options.reason, by=COMMAND_LINE))
        return _decided(decline_many(ids, options.reason, by=COMMAND_LINE))

    @action(
        argument("url", nargs="?", metavar="URL", help="a Slack-style or Discord webhook, or an ntfy topic"),
        argument("--format", choices=notifications.FORMATS, default="", help="default: by the host's name"),
        argument("--allow-private-network", action="store_true", help="let it be on a local network"),
        argument(
            "--decision-links",
            choices=[*LETTERS, "off"],
            help=f"send a link that decides, for calls up to this letter. {links.WARNING}",
        ),
        argument("--test", action="store_true", help="post a test message now"),
        argument("--off", action="store_true", help="stop notifying"),
        argument("--person", metavar="PERSON", help="for this person, and not for you"),
    )
    def notify(self, options: Namespace) -> Printout:
        """Show or set where a short message goes when a request waits for you."""
        person = person_named(vars(options), COMMAND_LINE)
        if options.off:
            notifications.remove_webhook(by=COMMAND_LINE, person=person)
        elif options.url:
            notifications.set_webhook(
                options.url,
                by=COMMAND_LINE,
                person=person,
                format=options.format,
                allow_private_network=options.allow_private_network,
            )
        if options.decision_links:
            up_to = None if options.decision_links == "off" else options.decision_links
            notifications.set_decision_links(up_to, by=COMMAND_LINE, person=person)
        hook = notifications.webhook(person)
        if hook is None and options.test:
            raise Invalid("Notifications are off. Say where they go: bnw provider notify URL")
        if hook is None:
            return Printout(
                dict.fromkeys(("origin", "format", "failure", "decision_links")), "Notifications are off."
            )
        if options.test:
            notifications.send_test(hook, person)
        lines = [f"Notifications go to {hook.origin}, as {hook.format}."]
        if failure := notifications.last_failure(person):
            lines.append(f"The last one did not arrive. {failure.message}")
        if up_to := links.links_up_to(person):
            lines.append(f"They carry decision links for calls up to {up_to}. {links.WARNING}")
        hint = "A test message has arrived there." if options.test else "Try it: bnw provider notify --test"
        data = {**(notifications.notifications_as_json(person) or {}), "decision_links": up_to}
        return Printout(data, "\n".join(lines), hint)
