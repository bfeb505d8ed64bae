"""The three files, key for key as rwxmap writes them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from rwx.labelling import Labelling
from rwx.outputs.rows import Row, gate_of
from rwx.servers import servers_of, templates_of
from rwx.sources import Spec
from rwx.urls import http_url
from rwx.verdict import EVIDENCE, LETTERS, MARKERS, Verdict

FORMAT_VERSION = "0.11.0"
"""The release of rwxmap whose formats these are."""

_META = "io.github.hamr0.rwxmap/"
_SUGGESTION_NOTE = "These operations remove something. This list advises the operator and configures no gate."
_LARGEST_SAFE_INTEGER = 2**53


def combined_map(spec: Spec, vendor: str, rows: list[Row], labelling: Labelling) -> dict[str, Any]:
    holders, _ = gate_of(rows)
    tools = {
        key: {"letter": row.verdict.letter, "marker": row.verdict.marker} for key, row in holders.items()
    }
    return {
        "rwxmapVersion": FORMAT_VERSION,
        "source": spec.source,
        "vendor": vendor,
        "bareguard": {"tools": tools},
        "mcp": {row.operation.key: _mcp_entry(row) for row in rows},
        "webmcp": {row.operation.key: {"annotations": _webmcp_hints(row.verdict)} for row in rows},
        "jev": _jev_block(labelling),
        "rwxlite": _model_block(labelling),
    }


def sidecar(spec: Spec, vendor: str, rows: list[Row]) -> dict[str, Any]:
    raw = spec.document.raw
    templates = templates_of(raw)
    listed = [row.as_json() for row in rows]
    return {
        "vendor": vendor,
        "servers": servers_of(raw, spec.document.url or _own_site(vendor)),
        **({"serverTemplates": templates} if templates else {}),
        "counts": {
            "rows": len(listed),
            "byLetter": _tally(listed, "letter", LETTERS),
            "byMarker": _tally(listed, "marker", MARKERS),
            "byEvidence": _tally(listed, "evidence", EVIDENCE),
            **_awkward_numbers(raw),
        },
        "rows": listed,
        "review": [row for marker in ("loose", "tight") for row in listed if row["marker"] == marker],
        "destructiveSuggestions": {"note": _SUGGESTION_NOTE, "rows": [r for r in listed if r["destructive"]]},
        "collisions": gate_of(rows)[1],
    }


def annotated_copy(spec: Spec, rows: list[Row]) -> dict[str, Any]:
    """The document with `x-rwx` on each operation that stands under `paths` itself."""
    copy: dict[str, Any] = _as_json(spec.document.raw)
    for row in rows:
        if row.operation.inline:
            item = copy["paths"][row.operation.path]
            added = item.get("additionalOperations")
            for method, source in (*item.items(), *(added.items() if isinstance(added, dict) else ())):
                if method.upper() == row.operation.method and isinstance(source, dict):
                    source["x-rwx"] = _four_values(row.verdict)
    return copy


def _own_site(vendor: str) -> str | None:
    url = http_url(f"https://{vendor}")
    return url.href if url else None


def _four_values(verdict: Verdict) -> dict[str, Any]:
    return {
        "class": verdict.letter,
        "destructive": verdict.destructive,
        "evidence": verdict.evidence,
        "review": verdict.marker,
    }


def _mcp_entry(row: Row) -> dict[str, Any]:
    letter, name = row.verdict.letter, row.operation.operation_id
    hints = (
        {"readOnlyHint": True} if letter == "r" else {"readOnlyHint": False, "destructiveHint": letter == "x"}
    )
    return {
        **({"operationId": name} if name else {}),
        "annotations": hints,
        "_meta": {_META + key: value for key, value in _four_values(row.verdict).items()},
    }


def _webmcp_hints(verdict: Verdict) -> dict[str, bool]:
    return {"readOnlyHint": verdict.letter == "r", "consequentialHint": verdict.letter == "x"}


def _jev_block(labelling: Labelling) -> dict[str, Any]:
    report = labelling.jev
    return {
        "mode": "on" if labelling.engine == "jev" else "off",
        "model": report.model,
        "sent": report.answered + report.failed,
        "answered": report.answered,
        "failed": report.failed,
        "changed": report.changed,
        "tokens": {"input": report.input_tokens, "output": report.output_tokens},
    }


def _model_block(labelling: Labelling) -> dict[str, Any]:
    report = labelling.model
    outcomes = asdict(report.outcomes)
    counts = {"sent": sum(outcomes.values()), **outcomes}
    if report.name is None:
        return {"mode": "off", "model": None, "reason": report.why_off, **counts}
    which = "a" if report.confidence is None else "b"
    return {"mode": "on", "model": report.name, "pass": which, "confidence": report.confidence, **counts}


def _tally(rows: list[dict[str, Any]], field: str, values: Iterable[str]) -> dict[str, int]:
    counts = Counter(row[field] for row in rows)
    return {value: counts[value] for value in values}


def _awkward_numbers(raw: dict[str, Any]) -> dict[str, int]:
    """How many numbers JSON, or a JavaScript reader of it, cannot hold."""
    counts = {"openapiNonFinite": 0, "openapiBigIntegers": 0}
    pending: list[Any] = [raw]
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, float):
            counts["openapiNonFinite"] += not math.isfinite(value)
        elif isinstance(value, int):
            counts["openapiBigIntegers"] += abs(value) > _LARGEST_SAFE_INTEGER
    return {name: count for name, count in counts.items() if count}


def _as_json(value: Any) -> Any:
    """A copy in which no two places share an object, as YAML's aliases do."""
    if isinstance(value, dict):
        return {key: _as_json(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_json(child) for child in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
