from argparse import Namespace
from typing import Any

from autopilot.calls import follow
from autopilot.doors.cli import Printout, action, argument
from autopilot.doors.cli.arguments import INVOCATION, LIMIT, WAIT
from autopilot.doors.cli.invocation_text import invocation_answer, request_text
from autopilot.errors import Invalid
from autopilot.invocations import notifications
from autopilot.invocations.decisions import approve, decline
from autopilot.invocations.presenting import queue_as_json, request_as_json
from autopilot.invocations.reading import find_invocation
from autopilot.people.actors import COMMAND_LINE

RUN_ARGUMENTS = (
    INVOCATION,
    WAIT,
    argument("--revision", type=int, metavar="N", help="refuse if the tool is no longer at this revision"),
)


def run_now(options: Namespace) -> Printout:
    invocation = approve(find_invocation(options.invocation), by=COMMAND_LINE, revision=options.revision)
    return invocation_answer(follow(invocation, options.wait), fails_with_it=not options.json)


class QueueActions:
    @action(argument("invocation", nargs="?", metavar="ID", help="show this one, however large"), LIMIT)
    def queue(self, options: Namespace) -> Printout:
        """Show unfinished requests, with their input and the exact request that each would send."""
        data: dict[str, Any]
        if options.invocation:
            data = {"invocations": [request_as_json(find_invocation(options.invocation))], "count": 1}
        else:
            data = queue_as_json(options.limit)
        if not data["count"]:
            return Printout(data, "The queue is empty.")
        blocks = [request_text(each) for each in data["invocations"]]
        if left_out := data["count"] - len(blocks):
            blocks.append(f"{left_out:,} more. Raise --limit to see them.")
        return Printout(
            data, "\n\n".join(blocks), "Answer one: bnw provider run ID, or bnw provider decline ID"
        )

    @action(*RUN_ARGUMENTS)
    def run(self, options: Namespace) -> Printout:
        """Approve a queued request, and wait for its result."""
        return run_now(options)

    @action(INVOCATION, argument("--reason", default="", help="what the requester is told"))
    def decline(self, options: Namespace) -> Printout:
        """Answer a request with a signed rejection."""
        return invocation_answer(
            decline(find_invocation(options.invocation), options.reason, by=COMMAND_LINE)
        )

    @action(
        argument("url", nargs="?", metavar="URL", help="a Slack-style webhook, or an ntfy topic"),
        argument("--format", choices=notifications.FORMATS, default="", help="default: by the host's name"),
        argument("--allow-private-network", action="store_true", help="let it be on a local network"),
        argument("--test", action="store_true", help="post a test message now"),
        argument("--off", action="store_true", help="stop notifying"),
    )
    def notify(self, options: Namespace) -> Printout:
        """Show or set where a short message goes when a request waits for you."""
        if options.off:
            notifications.remove_webhook(by=COMMAND_LINE)
        elif options.url:
            notifications.set_webhook(
                options.url,
                by=COMMAND_LINE,
                format=options.format,
                allow_private_network=options.allow_private_network,
            )
        hook = notifications.webhook()
        if hook is None and options.test:
            raise Invalid("Notifications are off. Say where they go: bnw provider notify URL")
        if hook is None:
            return Printout({"origin": None, "format": None}, "Notifications are off.")
        if options.test:
            notifications.send_test(hook)
        hint = "A test message has arrived there." if options.test else "Try it: bnw provider notify --test"
        data = {"origin": hook.origin, "format": hook.format}
        return Printout(data, f"Notifications go to {hook.origin}, as {hook.format}.", hint)
