from argparse import Namespace

from autopilot.access.rules.presenting import rules_as_json
from autopilot.doors.cli import CommandGroup, Printout, action, argument, read_file, table
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.plans import Report
from autopilot.setup.reading import MAX_SETUP_BYTES
from autopilot.setup.replay import TRIAL_OPTIONS, replay, try_cases
from autopilot.setup.rules import RULE_OPTIONS, add_rule, remove_rule


class Command(CommandGroup):
    help = "Rules on a call's arguments, and budgets."

    @action(argument("name", metavar="NAME"), *arguments_for(RULE_OPTIONS), *PLAN_ARGUMENTS)
    def add(self, options: Namespace) -> Printout:
        """Add a rule or a budget, or replace the one of this name."""
        adding = add_rule(options.name, vars(options), by=COMMAND_LINE)
        return applied(
            adding, options, lambda report: Printout(report, "\n".join(report["notes"])), previews=True
        )

    @action(name="list")
    def list_rules(self, options: Namespace) -> Printout:
        """List the rules, and what each budget has spent."""
        rules = rules_as_json()
        cells = [
            [each["name"], each["in_words"], "expired" if each["expired"] else _spent(each)] for each in rules
        ]
        if not rules:
            return Printout({"rules": []}, "There are no rules.", "See: bnw rule add --help")
        return Printout({"rules": rules}, table(["NAME", "RULE", "NOW"], cells))

    @action(argument("name", metavar="NAME"), *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """Remove a rule or a budget."""
        return applied(
            remove_rule(options.name, by=COMMAND_LINE), options, lambda report: Printout(report, "")
        )

    @action(
        argument(
            "name", nargs="?", default="", metavar="NAME", help="of the rule that would be added or replaced"
        ),
        *arguments_for([*RULE_OPTIONS, *TRIAL_OPTIONS]),
        argument("--cases", metavar="FILE", help="try these cases instead, and fail if one goes otherwise"),
    )
    def test(self, options: Namespace) -> Printout:
        """Replay stored calls against a change of the rules, or try a file of cases. Nothing is changed."""
        given = vars(options)
        if not options.cases:
            report = replay(options.name, given, by=COMMAND_LINE)
            lines = [
                f"  {row['in_words']}: {' '.join(each[:12] for each in row['ids'][:5])}"
                for row in report["outcomes"]
            ]
        else:
            data = read_file(options.cases, MAX_SETUP_BYTES)
            report = try_cases(options.cases, data, options.name, given, by=COMMAND_LINE)
            lines = [f"  Line {each['line']}, {each['in_words']}" for each in report["failures"]]
        text = "\n".join([report["summary"], *lines])
        return Printout(report, text, "\n".join(report["notes"]), exit_code=int(bool(report.get("failures"))))


def _spent(rule: Report) -> str:
    if rule["each"]:
        return ", ".join(f"{name} has spent {amount}" for name, amount in rule["spent_by"].items())
    return f"{rule['spent']} spent" if rule["sum"] else ""
