"""`bnw rest share`."""

from argparse import Namespace
from dataclasses import replace

from autopilot.access.policies import TERMS_OPTIONS
from autopilot.doors.cli import SELECTION_ARGUMENTS, Printout, action, argument
from autopilot.doors.cli.options import arguments_for, unset_arguments
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied, shared_printout
from autopilot.models import Service
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.plans import Report
from rest_tools.documents.store import find_document
from rest_tools.models import KIND
from rest_tools.sharing import Selection, share
from rest_tools.sharing.selection import SELECTION_OPTIONS
from rest_tools.sharing.settings import REST_OPTIONS

_OPTIONS = (*REST_OPTIONS, *TERMS_OPTIONS)


class SharingActions:
    @action(
        argument("document", metavar="HASH|API", help="from `bnw rest import`, or a connected API's name"),
        argument("operations", nargs="*", metavar="OPERATION", help='an operationId or "METHOD /path"'),
        *SELECTION_ARGUMENTS,
        *arguments_for([*SELECTION_OPTIONS, *_OPTIONS]),
        *unset_arguments(_OPTIONS),
        *PLAN_ARGUMENTS,
    )
    def share(self, options: Namespace) -> Printout:
        """Share operations of an imported document as tools.

        Sharing again updates the tools, and keeps their ids, grants and the settings that it does not repeat.
        """
        api = Service.objects.filter(kind=KIND, name=options.document).first()
        stored = find_document(api.settings["document"] if api else options.document)
        given = ({"name": api.name} if api else {}) | vars(options)

        def present(report: Report) -> Printout:
            shown, first = shared_printout(report), report["capabilities"][0]
            if (
                stored.listing["security_schemes"]
                and not ("auth" in given or first["secrets"])
                and first["auth"] == "none"
            ):
                warning = "The document declares authentication, but no credential is sent. See --auth."
                return replace(shown, hint=f"{warning}\n{shown.hint}")
            return shown

        return applied(
            share(stored, Selection.of(given), given, by=COMMAND_LINE), options, present, previews=True
        )
