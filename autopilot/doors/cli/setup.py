"""`bnw node export` and `bnw node apply`."""

from argparse import Namespace
from pathlib import Path

from autopilot.doors.cli import Printout, action, argument, read_file
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.errors import Invalid
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.applying import PRUNE, apply_setup
from autopilot.setup.exporting import SETUP_FILE, export_setup
from autopilot.text import plural, shorten
from rwx.openapi import MAX_DOCUMENT_BYTES


class SetupActions:
    @action(argument("-o", "--out", required=True, metavar="DIR", help="the folder to write to"))
    def export(self, options: Namespace) -> Printout:
        """Write services, documents, letters, terms, agents and grants to a folder. Secrets by name only."""
        export, folder = export_setup(by=COMMAND_LINE), Path(options.out).expanduser()
        for name, content in export.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        data = {"file": str(folder / SETUP_FILE), "files": sorted(export.files), "notes": export.notes}
        hint = "\n".join([*export.notes, f"After an edit: bnw node apply {folder / SETUP_FILE} --dry-run"])
        return Printout(data, f"Wrote {plural(len(export.files), 'file')} to {folder}.", hint)

    @action(
        argument("file", metavar="FILE", help="a set-up file, or the folder that holds bnw.yaml"),
        *arguments_for([PRUNE]),
        *PLAN_ARGUMENTS,
    )
    def apply(self, options: Namespace) -> Printout:
        """Make the node as a set-up file says: all of it, or nothing."""
        path = Path(options.file).expanduser()
        path = path / SETUP_FILE if path.is_dir() else path

        def read(name: str) -> bytes:
            # A file from a pull request must not have the node publish any other file of this machine.
            if name != path.name and not (path.parent / name).resolve().is_relative_to(path.parent.resolve()):
                raise Invalid(f"{shorten(name, 200)} is not in or below the set-up file's folder.")
            return read_file(str(path.parent / name), MAX_DOCUMENT_BYTES)

        setup = apply_setup(path.name, read, prune="prune" in options, by=COMMAND_LINE)
        return applied(setup, options, lambda report: Printout(report, "", "\n".join(report["needs"])))
