"""Applying an action from a command, and printing its plan."""

from argparse import Namespace
from collections.abc import Callable

from autopilot.doors.cli import Printout, argument, table
from autopilot.models import Audience, Mode
from autopilot.setup.changes import Change
from autopilot.setup.plans import Action, Plan, Report
from autopilot.text import plural, visible

PLAN_ARGUMENTS = (
    argument("--dry-run", action="store_true", help="show the plan, and change nothing"),
    argument(
        "--plan",
        default="",
        metavar="ID",
        help="refuse unless the plan is still the one that --dry-run showed",
    ),
)


def applied(
    action: Action, options: Namespace, present: Callable[[Report], Printout], *, previews: bool = False
) -> Printout:
    """With `previews`, a dry run is presented too, and not only its plan."""
    plan = action.apply(options.plan, dry_run=options.dry_run)
    data = plan.as_json()
    shown = present(data) if plan.applied or previews else Printout(data, "")
    hint = shown.hint
    if not plan.applied:
        hint = "\n".join(
            [
                *data.get("needs", ()),
                f"Nothing was changed. To apply just this, repeat it with --plan {plan.id}",
            ]
        )
    text = "\n\n".join(filter(None, [shown.text, _plan_text(plan)]))
    return Printout(
        {**data, **shown.data} if isinstance(shown.data, dict) else data,
        text or "There is nothing to change.",
        hint,
    )


def shared_printout(report: Report) -> Printout:
    """For tools of any kind."""
    tools, name = report["capabilities"], report["name"]
    columns = ("status", "letter", "effective_mode", "access", "tool", "operation")
    headers = ["STATUS", "LETTER", "MODE", "ACCESS", "TOOL", "OPERATION"]
    sections = [table(headers, ([tool[each] for each in columns] for tool in tools))]
    if skipped := report["skipped"]:
        sections.append(table(["SKIPPED", "WHY"], (each.values() for each in skipped)))
    places = " and ".join(sorted({f"{tool['server']} (authentication: {tool['auth']})" for tool in tools}))
    verb, rest = (
        "Would share" if report["dry_run"] else "Shared",
        f" Skipped {len(skipped):,}." if skipped else "",
    )
    sections.append(f"{verb} {plural(len(tools), 'tool')} as {name}, from {places}.{rest}")
    steps = list(report["needs"])
    if any(tool["mode"] == Mode.MANUAL for tool in tools):
        steps.append(f"To have reads run unasked: bnw provider policy {name} --mode ask --auto-up-to r")
    if any(tool["access"] == Audience.GRANTS for tool in tools):
        steps.append(f"To let your agents call them: bnw provider policy {name} --access account")
    if held := sum(
        tool["effective_mode"] == Mode.ASK and tool["letter"] <= (tool["auto_up_to"] or "") for tool in tools
    ):
        steps.append(f"{plural(held, 'letter')} in doubt, asking until confirmed: bnw rest label {name}")
    steps.append(f"Try one: bnw invoke call {tools[0]['tool']} input.json")
    return Printout(report, "\n\n".join(sections), "\n".join(steps))


def removed_printout(report: Report) -> Printout:
    return Printout(report, f"Removed {plural(len(report['removed']), 'tool')}.")


def _plan_text(plan: Plan) -> str:
    would = "" if plan.applied else "would "
    sections = {
        "Changes": [_line(each) for each in plan.changes if not each.loosens],
        "Changes that loosen the terms": [_line(each) for each in plan.changes if each.loosens],
        f"Waiting calls that {would}start": [
            f"{each.id}  {each.tool}, from {each.requester}" for each in plan.starts
        ],
        f"Waiting calls that {would}end unrun": [
            f"{each.id}  {each.tool}, from {each.requester}" for each in plan.ends
        ],
    }
    return "\n".join(
        "\n  ".join([f"{title}:", *map(visible, lines)]) for title, lines in sections.items() if lines
    )


def _line(change: Change) -> str:
    more = f" and {len(change.tools) - 6:,} more" if len(change.tools) > 6 else ""
    return f"{change.subject}: {change.change}" + (
        f" ({', '.join(change.tools[:6])}{more})" if change.tools else ""
    )
