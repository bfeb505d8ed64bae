from argparse import SUPPRESS, Namespace

from autopilot.access.policies import secrets_as_json
from autopilot.doors.cli import Printout, action, argument, table
from autopilot.doors.cli.arguments import read_hidden
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.errors import Invalid
from autopilot.people.actors import COMMAND_LINE
from autopilot.services import secrets
from autopilot.setup.plans import Report
from autopilot.setup.secrets import remove_secret, set_secret

_NAME = argument("name", metavar="NAME")


class SecretActions:
    # A value typed after the name is caught here, or the usage error would print it.
    @action(_NAME, argument("stray", nargs="*", help=SUPPRESS), *PLAN_ARGUMENTS, name="secret set")
    def set_secret(self, options: Namespace) -> Printout:
        """Store a secret's value, read from standard input."""
        secrets.check_secret_name(options.name)
        if options.stray:
            raise Invalid(
                "Give the value on standard input: as an argument it stays in your shell's history."
            )
        value = read_hidden(f"Value of {options.name}", secrets.MAX_SECRET_BYTES)
        return applied(set_secret(options.name, value, by=COMMAND_LINE), options, _stored)

    @action(name="secret list")
    def list_secrets(self, options: Namespace) -> Printout:
        """List the names of secrets that are stored or needed. Values are never shown."""
        rows = secrets_as_json()
        cells = [[row["name"], row["source"] or "MISSING", ", ".join(row["used_by"])] for row in rows]
        return Printout(
            {"secrets": rows}, table(["NAME", "SET IN", "USED BY"], cells) if rows else "No secret is set."
        )

    @action(_NAME, *PLAN_ARGUMENTS, name="secret remove")
    def remove_secret(self, options: Namespace) -> Printout:
        """Forget a secret. Calls that need it wait."""
        return applied(remove_secret(options.name, by=COMMAND_LINE), options, _removed)


def _stored(report: Report) -> Printout:
    return Printout(report, f"Stored {report['name']}.", "\n".join(report.get("needs", ())))


def _removed(report: Report) -> Printout:
    users = [api for row in secrets_as_json() if row["name"] == report["name"] for api in row["used_by"]]
    hint = f"Calls to {', '.join(users)} wait until it is set again." if users else ""
    if report["set"]:
        hint = "The environment still has a value under that name."
    return Printout(report, f"Removed {report['name']}.", hint)
