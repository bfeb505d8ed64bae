from argparse import Namespace

from autopilot.doors.cli import CommandGroup, Printout, action, argument, table
from autopilot.doors.cli.options import arguments_for, unset_arguments
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.models import Role
from autopilot.people.actors import COMMAND_LINE
from autopilot.people.login_links import LINK_MINUTES, give_login_link
from autopilot.people.persons import PERSON_OPTIONS, find_person, people, person_as_json
from autopilot.setup import persons
from autopilot.setup.plans import Report

_NAME = argument("name", metavar="NAME")
_SETTINGS = (*arguments_for(PERSON_OPTIONS), *PLAN_ARGUMENTS)
_ONCE = f"The link works once, within {LINK_MINUTES} minutes."


class Command(CommandGroup):
    help = "Add the people of your team, as owners, approvers or members."

    @action(_NAME, *_SETTINGS)
    def add(self, options: Namespace) -> Printout:
        """Add a person, by default as a member, and print their sign-in link and API token."""
        return applied(persons.add_person(options.name, vars(options), by=COMMAND_LINE), options, _welcome)

    @action(name="list")
    def list_people(self, options: Namespace) -> Printout:
        """List the people, with their roles and agents."""
        rows = [person_as_json(each) for each in people()]
        return Printout({"people": rows}, _table(rows))

    @action(_NAME, *_SETTINGS, *unset_arguments(PERSON_OPTIONS[1:]), name="set")
    def change(self, options: Namespace) -> Printout:
        """Change a person's role, or the services for which an approver decides."""
        change = persons.change_person(find_person(options.name), vars(options), by=COMMAND_LINE)
        return applied(change, options, lambda report: Printout(report, _table([report])))

    @action(_NAME)
    def login(self, options: Namespace) -> Printout:
        """Print a one-time link that signs a person in to the console."""
        person = find_person(options.name)
        link = give_login_link(person, by=COMMAND_LINE)
        return Printout({"id": person.id, "link": link}, link, _ONCE)

    @action(_NAME, *PLAN_ARGUMENTS)
    def rotate(self, options: Namespace) -> Printout:
        """Give a person a new API token. The old one stops working."""
        replacing = persons.replace_person_token(find_person(options.name), by=COMMAND_LINE)
        return applied(replacing, options, lambda report: Printout(report, report["token"]))

    @action(_NAME, *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """End a person's sessions, token, agents, credentials and pending calls."""
        removal = persons.remove_person(find_person(options.name), by=COMMAND_LINE)
        return applied(removal, options, lambda report: Printout(report, ""))


def _welcome(person: Report) -> Printout:
    text = (
        f"Person   {person['name']} ({person['id']})\nSign in  {person['link']}\n"
        f"Token    {person['token']}  (shown this once; never for an agent)"
    )
    tools = "\nTo give them tools: bnw provider policy API --access members, or bnw provider grant API NAME"
    return Printout(person, text, _ONCE + tools * (person["role"] != Role.OWNER))


def _table(rows: list[Report]) -> str:
    def decides_for(person: Report) -> str:
        return "their own" if person["role"] == Role.MEMBER else " ".join(person["decides_for"] or ["all"])

    cells = [
        [each["id"][:12], each["name"], each["role"], decides_for(each), ", ".join(each["agents"])]
        for each in rows
    ]
    return table(["ID", "NAME", "ROLE", "DECIDES FOR", "AGENTS"], cells)
