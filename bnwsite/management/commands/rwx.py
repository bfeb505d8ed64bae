from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from autopilot.doors.cli import CommandGroup, Printout, action, argument, progress, read_file, table
from autopilot.errors import Invalid
from autopilot.net import Reach, fetch
from autopilot.schemas import read_json
from rwx import Client, DocumentError, RwxError, Spec, load_spec, matcher_from
from rwx.jev.service import KEY_VARIABLE, key_is_set
from rwx.labelling import DEFAULT_CONFIDENCE, Labeller
from rwx.openapi import MAX_DOCUMENT_BYTES, Document, read_document
from rwx.openapi.fields import mapping
from rwx.outputs import WrittenMap, write_map
from rwx.sources import is_url
from rwx.sources.whole import whole_from_bytes, whole_from_spec


class Command(CommandGroup):
    help = "Say what each operation of an API does: r reads, w writes, x cannot be undone."

    @action(
        argument("source", metavar="SOURCE", help="an OpenAPI file or URL, an API's address, or -"),
        argument(
            "-o", "--output", default=".", metavar="DIR", help="where the three files go (default: here)"
        ),
        argument("--vendor", help="starts the file names and keys (default: the host)"),
        argument(
            "--engine", default="default", help="mechanical, model or jev (default: rules, then the model)"
        ),
        argument(
            "--confidence",
            metavar="0-99",
            help=f"with --engine model: a less sure operation is x (default: {DEFAULT_CONFIDENCE})",
        ),
        argument("--model", metavar="small", help="changes nothing: the only model is the small one"),
        argument("--force", action="store_true", help="replace existing files"),
        argument("--allow-private-network", action="store_true", help="let SOURCE be on a private network"),
        needs_home=False,
    )
    def map(self, options: Namespace) -> Printout:
        """Label every operation of an API, and write the labels to three files."""
        client = partial(fetch, reach=Reach(allow_private_network=options.allow_private_network))
        with _as_bnw_errors():
            labeller = _labeller(options, client)
            spec = _spec(options.source, client)
            folder = Path(options.output).expanduser()
            written = write_map(spec, folder, labeller, vendor=options.vendor, force=options.force)
        notes = [*_not_labelled(spec.document, written), *_about_engines(written)]
        return _map_answer(spec, written, notes)

    @action(
        argument("method", metavar="METHOD"),
        argument("url", metavar="URL", help="it is never called"),
        argument("sidecars", metavar="SIDECAR", nargs="*", help="a .rwxmap.review.json file, or -"),
        needs_home=False,
    )
    def match(self, options: Namespace) -> Printout:
        """Label one call from its method and URL."""
        names = options.sidecars
        sidecars = [read_json(read_file(name, MAX_DOCUMENT_BYTES), what=name) for name in names]
        with _as_bnw_errors():
            match = matcher_from(sidecars, names).match(options.method, options.url)
        row = (match.letter, match.marker, match.source, "yes" if match.tie else "no", match.key)
        return Printout(match._asdict(), table(("Letter", "Marker", "Source", "Tie", "Key"), [row]))


@contextmanager
def _as_bnw_errors() -> Iterator[None]:
    try:
        yield
    except (RwxError, DocumentError) as error:
        raise Invalid(error.message, code=error.code) from None


def _labeller(options: Namespace, client: Client) -> Labeller:
    try:
        confidence = None if options.confidence is None else int(options.confidence)
    except ValueError:
        raise Invalid("--confidence must be a whole number from 0 to 99.") from None
    if options.model not in (None, "small"):
        raise Invalid("--model can only be small.")
    if options.model and options.engine in ("mechanical", "jev"):
        raise Invalid(f"--model does not go with --engine {options.engine}, which uses no local model.")
    labeller = Labeller(options.engine, confidence, client)
    if labeller.engine == "jev":
        progress("Sending Jev the method, path, name, summary and description of the operations it checks.")
    return labeller


def _spec(source: str, client: Client) -> Spec:
    if source == "-":
        data = read_file(source, MAX_DOCUMENT_BYTES)
        return Spec(read_document(data), data, source)
    if is_url(source):
        spec = load_spec(source, client)
        whole = whole_from_spec(spec, client)
    else:
        spec = load_spec(path := Path(source).expanduser())
        whole = whole_from_bytes(spec.data, client, path=path)
    if whole.data is spec.data:
        return spec
    return replace(spec, document=Document(whole.document.raw, spec.document.url), data=whole.data)


def _not_labelled(document: Document, written: WrittenMap) -> Iterator[str]:
    if others := len(document.operations) - len(written.rows):
        yield f"Not labelled, for an unknown method or a broken definition: {others} of the operations."
    if webhooks := len(mapping(document.raw.get("webhooks"))):
        yield f"Not labelled, since the API makes those calls itself: {webhooks} under `webhooks`."
    for path, cause in document.unread_paths.items():
        yield f"Not read: {path}: {cause}"


def _about_engines(written: WrittenMap) -> Iterator[str]:
    labelling = written.labelling
    if labelling.engine == "jev":
        if labelling.jev.failed:
            yield f"{labelling.jev.failed} of the requests to Jev failed. Their operations are marked x."
    elif key_is_set():
        yield f"{KEY_VARIABLE} is set, but nothing was sent to Jev: that takes --engine jev."
    if labelling.model.name is None:
        yield f"rwxlite: off ({labelling.model.why_off})"


def _map_answer(spec: Spec, written: WrittenMap, notes: list[str]) -> Printout:
    counts = written.sidecar["counts"]
    data = {
        "vendor": written.vendor,
        "source": spec.source,
        "files": [str(file) for file in written.files],
        "counts": counts,
        "operations": [
            {"operation": row.operation.key, **row.as_json(), "reason": row.verdict.reason}
            for row in written.rows
        ],
        "jev": written.combined["jev"],
        "rwxlite": written.combined["rwxlite"],
        "notes": notes,
    }
    rows = [
        (row.verdict.letter, row.verdict.marker, row.operation.key, row.verdict.reason)
        for row in written.rows
    ]
    letters = ", ".join(f"{count} {letter}" for letter, count in counts["byLetter"].items())
    lines = [
        table(("Letter", "Marker", "Operation", "Reason"), rows),
        "",
        f"Labelled {spec.source}: {letters}.",
        *notes,
        *(f"Wrote {file}" for file in written.files),
    ]
    loose = counts["byMarker"]["loose"]
    hint = f"Check the {loose} marked loose: the review list of {written.files[1]} starts with them."
    return Printout(data, "\n".join(lines), hint if loose else "")
