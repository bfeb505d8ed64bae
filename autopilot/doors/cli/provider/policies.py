from argparse import Namespace
from typing import Any

from autopilot.access.policies import TERMS_OPTIONS, policy_as_json
from autopilot.access.selection import Chosen, choose_tools, is_selected
from autopilot.doors.cli import SELECTION_ARGUMENTS, Printout, action, argument, table
from autopilot.doors.cli.options import arguments_for, unset_arguments
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied, removed_printout
from autopilot.models import Capability
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.plans import Report
from autopilot.setup.services import remove_tools
from autopilot.setup.terms import set_terms

TARGET = argument(
    "capability", metavar="TOOL_OR_API", help="a tool's name or id, or an API's name for all its tools"
)


def selected(options: Namespace) -> Chosen:
    return choose_tools(options.capability, tags=options.tags, letters=options.letters)


def _policies(report: Report) -> Printout:
    policies = report["capabilities"]
    if not policies:
        return Printout(
            {"capabilities": []}, "Nothing is shared yet.", "Start with: bnw rest import FILE_OR_ADDRESS"
        )
    headers = [
        "ID",
        "TOOL",
        "BACKEND",
        "LETTER",
        "MODE",
        "ACCESS",
        "AT ONCE",
        "PER HOUR",
        "IN ALL",
        "TIMEOUT",
        "SECRETS",
        "READY",
    ]
    notes = dict.fromkeys(policy["problem"] for policy in policies if policy["problem"])
    if any(
        policy["auto_up_to"] and policy["marker"] == "loose" and not policy["confirmed"]
        for policy in policies
    ):
        notes[
            "A letter with ? is doubtful, and keeps asking you until you confirm it: bnw rest label API"
        ] = None
    return Printout({"capabilities": policies}, table(headers, map(_row, policies)), "\n".join(notes))


class PolicyActions:
    @action(argument("capability", nargs="?", metavar="TOOL_OR_API"), *SELECTION_ARGUMENTS, name="list")
    def list_tools(self, options: Namespace) -> Printout:
        """List shared tools with their backend, policy, secrets and readiness."""
        tools = selected(options).tools if options.capability else Capability.objects.shared().for_listing()
        fitting = (each for each in tools if is_selected(each, options.tags, options.letters))
        return _policies({"capabilities": list(map(policy_as_json, fitting))})

    @action(
        TARGET,
        *SELECTION_ARGUMENTS,
        *arguments_for(TERMS_OPTIONS),
        *unset_arguments(TERMS_OPTIONS),
        *PLAN_ARGUMENTS,
    )
    def policy(self, options: Namespace) -> Printout:
        """Set the mode, audience or limits of a tool or of a whole API. What you leave out stays."""
        return applied(set_terms(selected(options), vars(options), by=COMMAND_LINE), options, _policies)

    @action(TARGET, *SELECTION_ARGUMENTS, *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """Stop sharing a tool, or all tools of an API or server. Their pending requests are rejected."""
        return applied(remove_tools(selected(options), by=COMMAND_LINE), options, removed_printout)


def _row(policy: dict[str, Any]) -> list[object]:
    doubtful = policy["marker"] == "loose" and not policy["confirmed"]
    return [
        policy["id"][:8],
        policy["tool"],
        policy["kind"],
        policy["letter"] + ("?" if doubtful else ""),
        policy["effective_mode"],
        policy["access"],
        policy["max_concurrent"],
        policy["max_per_hour"] or "-",
        policy["max_total_per_hour"] or "-",
        f"{policy['timeout']:g} s",
        ", ".join(policy["secrets"]) or "-",
        "yes" if policy["ready"] else f"needs {policy['needs'].replace('_', '-')}",
    ]
