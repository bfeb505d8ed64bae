from argparse import Namespace

from autopilot.access import grants
from autopilot.doors.cli import SELECTION_ARGUMENTS, Printout, action, argument, table
from autopilot.doors.cli.provider.policies import TARGET, selected
from autopilot.models import Grant
from autopilot.people.audit import COMMAND_LINE
from autopilot.people.identities import find_identity

_HOLDER = argument(
    "holder", metavar="WHO", help="an agent, contact or device by name or id, or a stranger by id"
)


class GrantActions:
    @action(
        TARGET,
        _HOLDER,
        *SELECTION_ARGUMENTS,
        argument("--ask", action="store_true", help="hold this holder to Ask, whatever the mode"),
        argument("--days", type=int, metavar="N", help="let it expire (default: it lasts until revoked)"),
    )
    def grant(self, options: Namespace) -> Printout:
        """Let someone call a tool or a whole API, whatever its audience."""
        holder = find_identity(options.holder)
        return _answer(
            grants.give_grants(selected(options), holder, by=COMMAND_LINE, ask=options.ask, days=options.days)
        )

    @action(TARGET, _HOLDER, *SELECTION_ARGUMENTS)
    def revoke(self, options: Namespace) -> Printout:
        """Bar someone from a tool or a whole API, whatever its audience, until you grant it again."""
        return _answer(
            grants.revoke_grants(selected(options), find_identity(options.holder), by=COMMAND_LINE)
        )

    @action(TARGET, *SELECTION_ARGUMENTS, name="grants")
    def list_grants(self, options: Namespace) -> Printout:
        """List the grants on a tool or a whole API."""
        return _answer(grants.grants_on(selected(options)))


def _answer(rows: list[Grant]) -> Printout:
    cells = [
        [
            grant.capability.tool,
            grant.holder,
            grants.grant_state(grant) + (", held to ask" if grant.ask else ""),
            "by hand" if grant.by_hand or grant.barred else "audience",
            f"{grant.expires_at:%Y-%m-%d}" if grant.expires_at else "-",
        ]
        for grant in rows
    ]
    text = (
        table(["TOOL", "HOLDER", "STATE", "FROM", "EXPIRES"], cells) if rows else "There are no grants yet."
    )
    return Printout({"grants": [grants.grant_as_json(each) for each in rows]}, text)
