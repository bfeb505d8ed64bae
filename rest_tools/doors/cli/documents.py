"""`bnw rest import` and `bnw rest label`."""

from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from autopilot.doors.cli import Printout, action, argument, progress, read_file, table
from autopilot.doors.cli.options import arguments_for
from autopilot.doors.cli.plans import PLAN_ARGUMENTS, applied
from autopilot.errors import Invalid
from autopilot.net import origin_of
from autopilot.options import Settings
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.plans import Report
from autopilot.text import plural
from rest_tools.corrections import UNSET, set_letters, set_letters_where
from rest_tools.documents.importing import IMPORT_OPTIONS, change_overlays, import_address, import_document
from rest_tools.documents.provenance import MAX_OVERLAY_BYTES, read_overlays
from rest_tools.documents.report import document_as_json
from rest_tools.documents.store import find_document, looks_like_hash
from rest_tools.labels import FILTER_OPTIONS, Labelled, filter_in, labels_for
from rest_tools.models import StoredDocument
from rwx.openapi import MAX_DOCUMENT_BYTES
from rwx.verdict import LETTERS

_SIZE_WORTH_A_WORD = 1 << 20


class DocumentActions:
    @action(
        argument(
            "source", help="a file or ZIP, - for standard input, an address, or an imported document's hash"
        ),
        argument(
            "--overlay",
            action="append",
            metavar="FILE",
            help="an OpenAPI Overlay that corrects the document; it is kept, and applied to new versions too",
        ),
        *arguments_for(IMPORT_OPTIONS),
        name="import",
    )
    def import_(self, options: Namespace) -> Printout:
        """Read an OpenAPI document, keep it, and list its operations.

        The address may be the document's or the API's own, from which the document is then looked for.
        Files that it refers to are read from its folder or its origin; --allow-ref-origin names others.
        """
        document = document_as_json(_import(options))
        sections = [_heading(document), _operations(document), _changes(document["shared_tools"])]
        if added := document["added_operations"]:
            sections.append(f"New in this version, and not shared: {', '.join(added)}")
        hint = "\n".join([*document["warnings"], document["nothing_to_share"] or _next_step(document)])
        return Printout(document, "\n\n".join(filter(None, sections)), hint)

    @action(
        argument("target", metavar="API|TOOL|HASH"),
        argument("operations", nargs="*", metavar="OPERATION", help='an operationId, "METHOD /path" or tool'),
        argument("--set", "--letter", dest="letter", choices=LETTERS, help="correct them to this letter"),
        argument("--confirm", action="store_true", help="their letters are right"),
        argument("--unset", action="store_true", help="take back what you said of them"),
        *arguments_for(FILTER_OPTIONS),
        *PLAN_ARGUMENTS,
    )
    def label(self, options: Namespace) -> Printout:
        """List letters with their reasons, the doubtful ones first, and confirm or correct them.

        Name the operations, or give a filter: all that fit it are then decided in one step.
        """
        decisions = bool(options.letter) + options.confirm + options.unset
        if decisions > 1:
            raise Invalid("Give one of --set, --confirm and --unset.", code="usage")
        if options.operations and not decisions:
            raise Invalid(
                "Say what to do with those operations: --confirm, or --set r, w or x.", code="usage"
            )
        target, where = options.target, filter_in(vars(options))
        if options.operations and where:
            raise Invalid("Name operations or give a filter, not both.", code="usage")
        rows = labels_for(target, where)
        if not decisions:
            listed = _labels({"operations": [row.as_json() for row in rows]})
            return replace(listed, hint=_next_decision(target, where, rows))
        letter = UNSET if options.unset else options.letter
        if options.operations or (len(rows) == 1 and not where):
            letters = dict.fromkeys(options.operations or [rows[0].operation], letter)
            deciding = set_letters(target, letters, by=COMMAND_LINE)
        else:
            deciding = set_letters_where(target, where, letter, by=COMMAND_LINE)
        return applied(deciding, options, _labels, previews=True)


def _next_decision(target: str, where: Settings, rows: list[Labelled]) -> str:
    if not rows:
        return "No operation fits that filter."
    if any(row.tighter for row in rows):
        return f"To take the new letters: bnw rest label {target} --tighter --unset (--confirm keeps yours)"
    if where:
        named = sum(row.needs_naming(where) for row in rows)
        together = f"To confirm {len(rows) - named:,} together, add --confirm. --dry-run shows the plan."
        by_name = f"To confirm {named:,} with a caution: bnw rest label {target} OPERATION --confirm"
        return "\n".join([together] * (named < len(rows)) + [by_name] * (named > 0))
    return (
        f"Next: bnw rest label {target} OPERATION --confirm (or --set r|w|x)\n"
        f"To review the reads in doubt together: bnw rest label {target} --doubtful --with-letter r"
    )


def _labels(report: Report) -> Printout:
    rows = report["operations"]
    cells = [
        (row["letter"], row["marker"], row["operation_id"] or row["operation"], _why(row)) for row in rows
    ]
    sections = [table(["Letter", "Marker", "Operation", "Why"], cells)]
    if left_out := [(row["operation"], row["caution"]) for row in report.get("left_out", ())]:
        sections.append(table(["Left out, to confirm by name", "Caution"], left_out))
    return Printout(
        report, "\n\n".join(sections), "\n".join(row["stopped"] for row in rows if row["stopped"])
    )


def _why(row: dict[str, Any]) -> str:
    return str(row["caution"] if row["tighter"] else row["reason"])


def _import(options: Namespace) -> StoredDocument:
    source, given = options.source, vars(options)
    if options.overlay:
        if [source, *options.overlay].count("-") > 1:
            raise Invalid("Only one file can come from standard input.", code="usage")
        files = [(name, read_file(name, MAX_OVERLAY_BYTES)) for name in options.overlay]
        given = given | {"overlays": read_overlays(files)}
    if "://" in source:
        progress(f"Fetching from {origin_of(source.strip())} ...")
        return import_address(source, given, by=COMMAND_LINE)
    if looks_like_hash(source) and not Path(source).exists():
        return change_overlays(find_document(source), given, by=COMMAND_LINE)
    try:
        data = read_file(source, MAX_DOCUMENT_BYTES)
    except Invalid as error:
        raise Invalid(f"{error.message} An address starts with https://.", code=error.code) from None
    if len(data) > _SIZE_WORTH_A_WORD:
        progress("Reading and labelling ...")
    return import_document(
        data, given, by=COMMAND_LINE, path=None if source == "-" else Path(source).expanduser()
    )


def _heading(document: dict[str, Any]) -> str:
    schemes = map(_scheme, document["security_schemes"])
    lines = [
        f"{document['title'] or 'Untitled'} {document['version']}",
        f"Hash:      {document['hash']}",
        f"Servers:   {', '.join(document['servers']) or 'none given'}",
        f"Security:  {', '.join(schemes) or 'none declared'}",
        *(f"Overlay:   {name}" for name in document["overlays"]),
        *(f"Not read:  {each['file']}: {each['reason']}" for each in document["unread_files"]),
        *(f"Not read:  {each['path']}: {each['reason']}" for each in document["unread_paths"]),
    ]
    return "\n".join(line.replace("\n", " ") for line in lines)


def _scheme(scheme: dict[str, Any]) -> str:
    words = [scheme["type"], scheme["scheme"], scheme["in"], scheme["parameter"], *scheme["flows"]]
    return f"{scheme['name']} ({' '.join(filter(None, words))})"


def _operations(document: dict[str, Any]) -> str:
    rows = document["operations"]
    cells = [(_letter(row), row["operation_id"], f"{row['operation']}{_marks(row)}") for row in rows]
    letters = Counter(row["letter"] for row in rows)
    total = (
        f"{plural(len(rows), 'operation')}, {sum(row['shareable'] for row in rows):,} shareable: "
        f"{letters['r']:,} r (read), {letters['w']:,} w (can be put back), {letters['x']:,} x (for good)."
    )
    return f"{table(['Letter', 'Name', 'Operation'], cells)}\n\n{total}"


def _letter(row: dict[str, Any]) -> str:
    return str(row["letter"]) if row["marker"] == "settled" else f"{row['letter']} ({row['marker']})"


def _marks(row: dict[str, Any]) -> str:
    marks = ["changes data"] if row["changes_data"] else []
    if not row["shareable"]:
        marks.append(f"cannot be shared: {row['reason']}")
    elif not row["agent_sized"]:
        marks.append("schema too large for agents")
    return f"  [{'; '.join(marks)}]" if marks else ""


def _changes(tools: list[dict[str, Any]]) -> str:
    if not tools:
        return ""
    count = Counter(tool["status"] for tool in tools)
    summary = (
        f"Tools shared from another version: {count['unchanged']:,} unchanged, {count['changed']:,} changed, "
        f"{count['gone']:,} gone. They run as they were until you share again."
    )
    cells = [(t["tool"], t["status"], "; ".join(t["changes"])) for t in tools if t["status"] != "unchanged"]
    return f"{summary}\n\n{table(['Tool', 'Status', 'How'], cells)}" if cells else summary


def _next_step(document: dict[str, Any]) -> str:
    share = f"bnw rest share {document['hash'][:12]}"
    if apis := sorted({tool["api"] for tool in document["shared_tools"]}):
        return "\n".join(f"To move them over: {share} --name {api} --shared" for api in apis)
    return f"Next: {share} OPERATION... (or --all) --mode ask --auto-up-to r --access account"
