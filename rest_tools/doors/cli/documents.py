"""`bnw rest import` and `bnw rest label`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from autopilot.doors.cli import Printout, action, argument, progress, read_file, table
from autopilot.doors.cli.endpoints import read_ca_file
from autopilot.errors import Invalid
from autopilot.net import Reach, origin_of
from autopilot.people.audit import COMMAND_LINE
from autopilot.text import plural
from rest_tools.documents.importing import document_as_json, import_address, import_document
from rest_tools.documents.store import find_document, looks_like_hash
from rest_tools.doors.cli.arguments import NETWORK_ARGUMENTS
from rest_tools.labels import labels_for, set_letters
from rest_tools.models import StoredDocument
from rwx.openapi import MAX_DOCUMENT_BYTES
from rwx.verdict import LETTERS

_SIZE_WORTH_A_WORD = 1 << 20


class DocumentActions:
    @action(
        argument(
            "source", help="a file, - for standard input, an address, or the hash of an imported document"
        ),
        *NETWORK_ARGUMENTS,
        name="import",
    )
    def import_(self, options: Namespace) -> Printout:
        """Read an OpenAPI document, keep it, and list its operations.

        The address may be the document's or the API's own, from which the document is then looked for.
        """
        document = document_as_json(_import(options))
        sections = [_heading(document), _operations(document), _changes(document["shared_tools"])]
        return Printout(document, "\n\n".join(filter(None, sections)), _next_step(document))

    @action(
        argument("target", metavar="API|TOOL|HASH"),
        argument("operations", nargs="*", metavar="OPERATION", help='an operationId, "METHOD /path" or tool'),
        argument("--set", "--letter", dest="letter", choices=LETTERS, help="correct them to this letter"),
        argument("--confirm", action="store_true", help="their letters are right"),
    )
    def label(self, options: Namespace) -> Printout:
        """List letters with their reasons, the doubtful ones first, and confirm or correct them."""
        deciding = options.letter or options.confirm
        if options.letter and options.confirm:
            raise Invalid("Give --set or --confirm, not both.", code="usage")
        if options.operations and not deciding:
            raise Invalid(
                "Say what to do with those operations: --confirm, or --set r, w or x.", code="usage"
            )
        rows = labels_for(options.target)
        hint = f"Next: bnw rest label {options.target} OPERATION --confirm (or --set r|w|x)"
        if deciding:
            if not options.operations and len(rows) != 1:
                raise Invalid("Name the operations that you have checked.", code="usage")
            letters = dict.fromkeys(options.operations or [rows[0].operation], options.letter)
            rows = set_letters(options.target, letters, by=COMMAND_LINE)
            hint = "\n".join(row.stopped for row in rows if row.stopped)
        cells = [
            (r.label.letter, r.label.marker, r.operation_id or r.operation, r.label.reason) for r in rows
        ]
        text = table(["Letter", "Marker", "Operation", "Why"], cells)
        return Printout({"operations": [row.as_json() for row in rows]}, text, hint)


def _import(options: Namespace) -> StoredDocument:
    source = options.source
    if "://" in source:
        progress(f"Fetching from {origin_of(source.strip())} ...")
        return import_address(
            source, Reach(options.allow_private_network, read_ca_file(options.ca_file)), by=COMMAND_LINE
        )
    if looks_like_hash(source) and not Path(source).exists():
        return find_document(source)
    try:
        data = read_file(source, MAX_DOCUMENT_BYTES)
    except Invalid as error:
        raise Invalid(f"{error.message} An address starts with https://.", code=error.code) from None
    if len(data) > _SIZE_WORTH_A_WORD:
        progress("Reading and labelling ...")
    return import_document(data, by=COMMAND_LINE)


def _heading(document: dict[str, Any]) -> str:
    schemes = map(_scheme, document["security_schemes"])
    lines = [
        f"{document['title'] or 'Untitled'} {document['version']}",
        f"Hash:      {document['hash']}",
        f"Servers:   {', '.join(document['servers']) or 'none given'}",
        f"Security:  {', '.join(schemes) or 'none declared'}",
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
