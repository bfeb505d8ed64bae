from argparse import Namespace
from typing import Any

from autopilot.access.capabilities import find_capabilities, is_selected, remove_capabilities
from autopilot.access.policies import policy_as_json, set_policy
from autopilot.doors.cli import (
    POLICY_ARGUMENTS,
    SELECTION_ARGUMENTS,
    Printout,
    action,
    argument,
    policy_change,
    table,
)
from autopilot.models import Capability
from autopilot.people.audit import COMMAND_LINE
from autopilot.text import plural

TARGET = argument(
    "capability", metavar="TOOL_OR_API", help="a tool's name or id, or an API's name for all its tools"
)


def selected(options: Namespace) -> list[Capability]:
    return find_capabilities(options.capability, tags=options.tags, letters=options.letters)


def policies_answer(capabilities: list[Capability]) -> Printout:
    policies = [policy_as_json(each) for each in capabilities]
    if not policies:
        return Printout(
            {"capabilities": []}, "Nothing is shared yet.", "Start with: bnw rest import FILE_OR_ADDRESS"
        )
    headers = [
        "ID",
        "TOOL",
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
        """List shared tools with their policy, secrets and readiness."""
        if options.capability:
            return policies_answer(selected(options))
        return policies_answer(
            [
                each
                for each in Capability.objects.shared().for_listing()
                if is_selected(each, options.tags, options.letters)
            ]
        )

    @action(TARGET, *SELECTION_ARGUMENTS, *POLICY_ARGUMENTS)
    def policy(self, options: Namespace) -> Printout:
        """Set the mode, audience or limits of a tool or of a whole API. What you leave out stays."""
        capabilities = selected(options)
        set_policy(capabilities, policy_change(options), by=COMMAND_LINE)
        return policies_answer(capabilities)

    @action(TARGET, *SELECTION_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """Stop sharing a tool, or all tools of an API or server. Their pending requests are rejected."""
        capabilities = selected(options)
        remove_capabilities(capabilities, by=COMMAND_LINE)
        removed = [{"id": each.id, "tool": each.tool} for each in capabilities]
        return Printout({"removed": removed}, f"Removed {plural(len(removed), 'tool')}.")


def _row(policy: dict[str, Any]) -> list[object]:
    doubtful = policy["marker"] == "loose" and not policy["confirmed"]
    return [
        policy["id"][:8],
        policy["tool"],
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
