"""Label a document and write the map, the review sidecar and the annotated copy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rwx.errors import RwxError
from rwx.facts import facts_in
from rwx.labelling import Labeller, Labelling
from rwx.outputs import formats
from rwx.outputs.rows import Row, mapped_operations, rows_of, vendor_of
from rwx.outputs.writing import check_free, write_all
from rwx.sources import Spec

_SUFFIXES = (".rwxmap.json", ".rwxmap.review.json", ".openapi.rwx.json")


@dataclass(frozen=True)
class WrittenMap:
    vendor: str
    files: list[Path]
    rows: list[Row]
    labelling: Labelling
    combined: dict[str, Any]
    sidecar: dict[str, Any]


def write_map(
    spec: Spec, folder: Path, labeller: Labeller, *, vendor: str | None = None, force: bool = False
) -> WrittenMap:
    operations = mapped_operations(spec.document)
    if not operations:
        raise RwxError("The document has no operations, so nothing was written.", code="no_operations")
    vendor = vendor_of(spec, vendor)
    names = [vendor + suffix for suffix in _SUFFIXES]
    files = [folder / name for name in names]
    # Before labelling, which with Jev costs money.
    check_free(files, force=force, source=None if spec.address else Path(spec.source))

    facts = facts_in(spec.document)
    labelling = labeller.label({op.key: facts[op.key] for op in operations})
    rows = rows_of(operations, labelling, vendor)
    combined = formats.combined_map(spec, vendor, rows, labelling)
    sidecar = formats.sidecar(spec, vendor, rows)
    contents = (combined, sidecar, formats.annotated_copy(spec, rows))
    write_all(folder, dict(zip(names, contents, strict=True)), force=force)
    return WrittenMap(vendor, files, rows, labelling, combined, sidecar)
