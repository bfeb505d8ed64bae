"""`bnw rest share`."""

from argparse import Namespace
from dataclasses import replace

from autopilot.doors.cli import Printout, action, table
from autopilot.models import Audience, Mode, Service
from autopilot.people.audit import COMMAND_LINE
from autopilot.text import plural
from rest_tools.documents.store import find_document
from rest_tools.doors.cli.arguments import SHARE_ARGUMENTS, share_request
from rest_tools.models import KIND, StoredDocument
from rest_tools.sharing import Shared, share
from rest_tools.tools import config_of


class SharingActions:
    @action(*SHARE_ARGUMENTS)
    def share(self, options: Namespace) -> Printout:
        """Share operations of an imported document as tools.

        Sharing again updates the tools, and keeps their ids, grants and the settings that it does not repeat.
        """
        request = share_request(options)
        api = Service.objects.filter(kind=KIND, name=options.document).first()
        stored = find_document(api.settings["document"] if api else options.document)
        if api and not request.name:
            request = replace(request, name=api.name)
        shared = share(stored, request, by=COMMAND_LINE, dry_run=options.dry_run)
        steps = _next_steps(shared)
        if not request.connection.auth.kind and _lacks_credentials(shared, stored):
            steps.insert(0, "The document declares authentication, but no credential is sent. See --auth.")
        return Printout(shared.as_json(), _report(shared), "\n".join(steps))


def _lacks_credentials(shared: Shared, stored: StoredDocument) -> bool:
    connection = config_of(shared.capabilities[0].revision).connection
    has_any = connection.auth.slot or connection.secret_names
    return bool(stored.listing["security_schemes"]) and not has_any


def _report(shared: Shared) -> str:
    cells = [
        (shared.statuses[c.operation], c.revision.letter, c.effective_mode, c.audience, c.tool, c.operation)
        for c in shared.capabilities
    ]
    sections = [table(["Status", "Letter", "Mode", "Access", "Tool", "Operation"], cells)]
    if shared.skipped:
        sections.append(table(["Skipped", "Why"], shared.skipped.items()))
    connections = [config_of(each.revision).connection for each in shared.capabilities]
    places = sorted({f"{each.server} (authentication: {each.auth.kind})" for each in connections})
    verb = "Would share" if shared.dry_run else "Shared"
    skipped = f" Skipped {len(shared.skipped):,}." if shared.skipped else ""
    sections.append(
        f"{verb} {plural(len(cells), 'tool')} as {shared.name}, from {' and '.join(places)}.{skipped}"
    )
    return "\n\n".join(sections)


def _next_steps(shared: Shared) -> list[str]:
    if shared.dry_run:
        return [*shared.needs, "Nothing was changed."]
    steps, tools = list(shared.needs), shared.capabilities
    if any(each.mode == Mode.MANUAL for each in tools):
        steps.append(
            f"To have reads run unasked: bnw provider policy {shared.name} --mode ask --auto-up-to r"
        )
    if any(each.audience == Audience.GRANTS for each in tools):
        steps.append(f"To let your agents call them: bnw provider policy {shared.name} --access account")
    if held := sum(
        each.revision.letter <= each.auto_up_to and not each.revision.letter_is_certain for each in tools
    ):
        steps.append(
            f"{plural(held, 'letter')} in doubt, asking until confirmed: bnw rest label {shared.name}"
        )
    return [*steps, f"Try one: bnw rest call {tools[0].tool} input.json"]
