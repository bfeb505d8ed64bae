from argparse import Namespace

from autopilot.access.terms import grants_as_json
from autopilot.doors.cli import SELECTION_ARGUMENTS, Printout, action, argument, table
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.doors.cli.provider.policies import TARGET, selected
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.identities import find_identity
from autopilot.setup.grants import GRANT_OPTIONS, ONLY, give_grants, revoke_grants
from autopilot.setup.plans import Report

_HOLDER = argument(
    "holder", metavar="WHO", help="an agent, contact or device by name or id, or a stranger by id"
)


class GrantActions:
    @action(TARGET, _HOLDER, *SELECTION_ARGUMENTS, *arguments_for([*GRANT_OPTIONS, ONLY]), *PLAN_ARGUMENTS)
    def grant(self, options: Namespace) -> Printout:
        """Let someone call a tool or a whole API, whatever its audience."""
        holder = find_identity(options.holder)
        return applied(
            give_grants(selected(options), holder, vars(options), by=COMMAND_LINE), options, _grants
        )

    @action(TARGET, _HOLDER, *SELECTION_ARGUMENTS, *PLAN_ARGUMENTS)
    def revoke(self, options: Namespace) -> Printout:
        """Bar someone from a tool, or from an API with its later tools, until you grant it again."""
        holder = find_identity(options.holder)
        return applied(revoke_grants(selected(options), holder, by=COMMAND_LINE), options, _grants)

    @action(TARGET, *SELECTION_ARGUMENTS, name="grants")
    def list_grants(self, options: Namespace) -> Printout:
        """List the grants on a tool or a whole API."""
        return _grants({"grants": grants_as_json(selected(options).tools)})


def _grants(report: Report) -> Printout:
    cells = [
        [
            grant["tool"],
            grant["holder_name"],
            grant["state"] + (", held to ask" if grant["ask"] else ""),
            "by hand" if grant["by_hand"] or grant["state"] == "barred" else "audience",
            (grant["expires_at"] or "-")[:10],
        ]
        for grant in report["grants"]
    ]
    return Printout(
        report,
        table(["TOOL", "HOLDER", "STATE", "FROM", "EXPIRES"], cells) if cells else "There are no grants yet.",
    )
