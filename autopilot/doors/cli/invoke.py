from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from autopilot import calls
from autopilot.access.backend import Output
from autopilot.access.contract import MAX_OUTPUT_BYTES, TEXT, output_from_file
from autopilot.doors.cli import (
    CommandGroup,
    Printout,
    action,
    argument,
    read_file,
    read_input,
    seconds,
    table,
)
from autopilot.doors.cli.arguments import INVOCATION, LIMIT, WAIT
from autopilot.doors.cli.files import SAVE_FILE, save_body, save_file
from autopilot.doors.cli.invocation_text import invocation_answer
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.provider.queue import RUN_ARGUMENTS, run_now
from autopilot.doors.cli.receipts import ReceiptActions, follow
from autopilot.errors import Invalid, NotFound
from autopilot.home import write_private
from autopilot.invocations import decisions
from autopilot.invocations.fields import with_input_lines
from autopilot.invocations.history import HISTORY_FILTERS, find_calls
from autopilot.invocations.outcomes import outcome_in_words
from autopilot.invocations.payloads import output_of
from autopilot.invocations.prepared_outputs import OVERHEAD_BYTES, prepare_output, read_prepared_output
from autopilot.invocations.presenting import found_as_json
from autopilot.invocations.reading import find_invocation, invocations_of
from autopilot.invocations.requests import CallOptions
from autopilot.models import State
from autopilot.peers.files import file_of
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.identities import name_of
from autopilot.people.persons import first_owner

_MEDIA_TYPE = argument("--media-type", default="", help="the file's type (default: by its name)")


def _executing(kind: str) -> Callable[..., Printout]:
    def execute(_command: object, options: Namespace) -> Printout:
        revision = find_invocation(options.invocation).revision
        if revision and revision.kind != kind:
            raise Invalid(f"This request is for a tool of kind {revision.kind}. Use `bnw invoke execute`.")
        return run_now(options)

    execute.__doc__ = f"As execute, for a tool of kind {kind} only."
    return action(*RUN_ARGUMENTS, name=f"execute-{kind.removeprefix('tool.').partition('.')[0]}")(execute)


class Command(ReceiptActions, CommandGroup):
    help = "Call tools, follow the calls, answer them by hand, and check their receipts."

    @action(
        argument("capability", metavar="TOOL", help="a tool's name or id"),
        argument(
            "file", nargs="?", metavar="FILE", help="the input as JSON; - is standard input (default: {})"
        ),
        WAIT,
        argument("--node", metavar="NAME", help="the contact or device whose tool it is"),
        argument("--idempotency-key", metavar="KEY", help="the same key gives the same invocation again"),
        argument("--expires-in", type=seconds, metavar="SECONDS", help="do not run later than this"),
    )
    def call(self, options: Namespace) -> Printout:
        """Ask for a call as the owner, under the tool's policy."""
        asked = CallOptions(options.idempotency_key, options.expires_in)
        invocation = calls.call(
            first_owner(), options.capability, read_input(options.file), asked, node=options.node
        )
        return invocation_answer(follow(invocation, options.wait), fails_with_it=not options.json)

    @action(
        INVOCATION,
        argument("--wait", type=seconds, metavar="SECONDS", help="wait this long for the result"),
        SAVE_FILE,
    )
    def show(self, options: Namespace) -> Printout:
        """Show where an invocation stands, and its result."""
        invocation = find_invocation(options.invocation)
        if options.wait or invocation.provider_id:
            invocation = follow(invocation, options.wait or 0)
        if options.out:
            try:
                save_file(options.out, file_of(invocation))
            except NotFound as error:
                if error.code != "no_file" or invocation.state != State.COMPLETED:
                    raise
                save_body(options.out, output_of(invocation))
        return invocation_answer(invocation)

    @action(LIMIT, argument("--state", choices=State.values), *arguments_for(HISTORY_FILTERS), name="list")
    def list_invocations(self, options: Namespace) -> Printout:
        """List invocations, the newest first."""
        found = find_calls(invocations_of(None), vars(options), options.limit)
        cells = [
            [
                each.id[:12],
                f"{each.created_at:%Y-%m-%d %H:%M:%S}",
                f"{each.tool} at {each.provider}" if each.provider else each.tool,
                name_of(each.requester),
                each.state,
                each.waiting_for
                or each.error_code
                or (outcome_in_words(each) if each.answered_error else each.status),
                line,
            ]
            for each, line in with_input_lines(found.calls, 60)
        ]
        text = (
            table(["ID", "AT (UTC)", "TOOL", "FROM", "STATE", "WHY", "INPUT"], cells)
            if cells
            else "There are none."
        )
        stop = found.last.created_at.isoformat() if found.last and found.gave_up else None
        return Printout(
            found_as_json(found),
            text,
            f"Older inputs were not searched. Go on: --until {stop}" if stop else "",
        )

    @action(INVOCATION)
    def cancel(self, options: Namespace) -> Printout:
        """Withdraw a request that has not begun to run."""
        return invocation_answer(calls.cancel(find_invocation(options.invocation), by=COMMAND_LINE))

    @action(*RUN_ARGUMENTS, name="execute")
    def execute_now(self, options: Namespace) -> Printout:
        """Run a queued request now, whatever its backend. This is how a tool in Manual mode runs."""
        return run_now(options)

    execute_rest, execute_mcp, execute_inference = (
        _executing(kind) for kind in ("tool.rest", "tool.mcp", "inference.chat")
    )

    @action(
        INVOCATION,
        argument("file", metavar="FILE"),
        argument("-o", "--out", required=True, metavar="PREPARED", help="where to write the sealed output"),
        _MEDIA_TYPE,
    )
    def prepare_output(self, options: Namespace) -> Printout:
        """Check a file against a request's output contract and seal it, to send later with `respond`."""
        invocation = find_invocation(options.invocation)
        output = output_from_file(options.file, read_file(options.file, MAX_OUTPUT_BYTES), options.media_type)
        if Path(options.out).exists():
            raise Invalid(f"{options.out} exists already. Choose another name.")
        write_private(Path(options.out), prepare_output(invocation, output))
        data = {
            "id": invocation.id,
            "file": options.out,
            "media_type": output.media_type,
            "size": len(output.data),
        }
        return Printout(
            data, f"Wrote {options.out}.", f"Send it: bnw invoke respond {invocation.id[:12]} {options.out}"
        )

    @action(
        INVOCATION,
        argument("file", nargs="?", metavar="FILE", help="the output, or what prepare-output wrote"),
        argument("--text", help="the output, typed"),
        argument("--failure", metavar="REASON", help="report that the request cannot be met"),
        _MEDIA_TYPE,
    )
    def respond(self, options: Namespace) -> Printout:
        """Answer a request by hand. Its backend is not called."""
        if sum(given is not None for given in (options.file, options.text, options.failure)) != 1:
            raise Invalid("Give exactly one of FILE, --text and --failure.", code="usage")
        invocation = find_invocation(options.invocation)
        if options.failure is not None:
            return invocation_answer(decisions.report_failure(invocation, options.failure, by=COMMAND_LINE))
        if options.text is not None:
            output = Output(options.text.encode(), options.media_type or TEXT)
        else:
            data = read_file(options.file, MAX_OUTPUT_BYTES + OVERHEAD_BYTES)
            output = read_prepared_output(invocation, data) or output_from_file(
                options.file, data, options.media_type
            )
        invocation = decisions.respond(invocation, output, by=COMMAND_LINE)
        return Printout(
            invocation_answer(invocation).data, f"{invocation.id}  {invocation.tool}  answered by hand"
        )
