from argparse import Namespace

from autopilot.access.audit import COMMAND_LINE
from autopilot.calls import follow
from autopilot.cli import Answer, action, argument
from autopilot.cli.arguments import INVOCATION, LIMIT, WAIT
from autopilot.cli.invocation_text import invocation_answer, request_text
from autopilot.invocations.decisions import approve, decline
from autopilot.invocations.reading import find_invocation, queue_as_json

RUN_ARGUMENTS = (
    INVOCATION,
    WAIT,
    argument("--revision", type=int, metavar="N", help="refuse if the tool is no longer at this revision"),
)


def run_now(options: Namespace) -> Answer:
    invocation = approve(find_invocation(options.invocation), by=COMMAND_LINE, revision=options.revision)
    return invocation_answer(follow(invocation, options.wait), fails_with_it=not options.json)


class QueueActions:
    @action(LIMIT)
    def queue(self, options: Namespace) -> Answer:
        """Show unfinished requests, with their input and the exact request that each would send."""
        data = queue_as_json(options.limit)
        if not data["count"]:
            return Answer(data, "The queue is empty.")
        blocks = [request_text(each) for each in data["invocations"]]
        if left_out := data["count"] - len(blocks):
            blocks.append(f"{left_out:,} more. Raise --limit to see them.")
        return Answer(
            data, "\n\n".join(blocks), "Answer one: bnw provider run ID, or bnw provider decline ID"
        )

    @action(*RUN_ARGUMENTS)
    def run(self, options: Namespace) -> Answer:
        """Approve a queued request, and wait for its result."""
        return run_now(options)

    @action(INVOCATION, argument("--reason", default="", help="what the requester is told"))
    def decline(self, options: Namespace) -> Answer:
        """Answer a request with a signed rejection."""
        return invocation_answer(
            decline(find_invocation(options.invocation), options.reason, by=COMMAND_LINE)
        )
