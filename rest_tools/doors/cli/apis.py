"""`bnw rest list`, `call` and `remove`."""

from argparse import Namespace
from functools import partial
from typing import Any

from autopilot.access.capabilities import find_capability
from autopilot.doors.cli import Printout, action, argument, pretty, read_input, table
from autopilot.doors.cli.files import SAVE_FILE, save_body, save_file
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied, removed_printout
from autopilot.errors import NotFound
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.services import remove_tools
from autopilot.text import plural
from rest_tools.apis import call_directly, choose_rest_tools, remove_document
from rest_tools.documents.store import find_document, looks_like_hash
from rest_tools.labels import overview_with_upgrades


class ApiActions:
    @action(name="list")
    def list_(self, options: Namespace) -> Printout:
        """Show the connected APIs with their tools, and the imported documents."""
        data = overview_with_upgrades()
        sections = [_api(api) for api in data["apis"]] or ["No API is connected."]
        if data["documents"]:
            cells = [(each["hash"][:12], each["title"], each["version"]) for each in data["documents"]]
            sections.append(table(["Document", "Title", "Version"], cells))
        problems = {tool["problem"]: None for api in data["apis"] for tool in api["capabilities"]}
        upgrades = (
            f"This version judges {plural(api['judged_tighter'], 'tool')} of {api['name']} tighter than "
            f"shared, and has changed none. To review: bnw rest label {api['name']} --tighter"
            for api in data["apis"]
            if api["judged_tighter"]
        )
        hint = (
            "\n".join(filter(None, [*problems, *upgrades]))
            if data["documents"]
            else "Next: bnw rest import FILE_OR_ADDRESS"
        )
        return Printout(data, "\n\n".join(sections), hint)

    @action(
        argument("capability", metavar="TOOL", help="its name, id or a unique prefix of its id"),
        argument("file", nargs="?", metavar="FILE", help="the input as JSON, or - for standard input"),
        SAVE_FILE,
    )
    def call(self, options: Namespace) -> Printout:
        """Try a tool: a real call to the API, with no invocation and no approval."""
        capability, tool_input = find_capability(options.capability), read_input(options.file)
        save = partial(save_file, options.out) if options.out else None
        output = call_directly(capability, tool_input, by=COMMAND_LINE, save=save)
        hint = "To keep its file, call it with -o FILE." if "file" in output and not save else ""
        if save and "file" not in output:
            save_body(options.out, output)
        return Printout(output, pretty(output), hint)

    @action(argument("target", metavar="API|TOOL|HASH"), *PLAN_ARGUMENTS)
    def remove(self, options: Namespace) -> Printout:
        """Disconnect an API, remove one tool, or forget a document that no tool uses."""
        try:
            chosen = choose_rest_tools(options.target)
        except NotFound:
            if not looks_like_hash(options.target):
                raise
            stored = find_document(options.target)
            if options.dry_run:
                return Printout(
                    {"removed": [], "document": stored.hash, "dry_run": True},
                    f"Would remove the document {stored}.",
                )
            remove_document(stored, by=COMMAND_LINE)
            return Printout({"removed": [], "document": stored.hash}, f"Removed the document {stored}.")
        return applied(remove_tools(chosen, by=COMMAND_LINE), options, removed_printout)


def _api(api: dict[str, Any]) -> str:
    cells = [
        (
            tool["id"][:8],
            tool["letter"],
            tool["effective_mode"],
            tool["access"],
            "ready" if tool["ready"] else f"needs {tool['needs'].replace('_', '-')}",
            tool["tool"],
            "  ".join([tool["operation"], *(f"{name}={value}" for name, value in tool["fixed"].items())]),
        )
        for tool in api["capabilities"]
    ]
    places = sorted({f"{tool['server']} (authentication: {tool['auth']})" for tool in api["capabilities"]})
    headers = ["Id", "Letter", "Mode", "Access", "State", "Tool", "Operation"]
    return f"{api['name']}: {' and '.join(places)}\n{table(headers, cells)}"
