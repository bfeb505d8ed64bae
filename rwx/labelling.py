"""Choose an engine and label operations with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rwx.errors import RwxError
from rwx.facts import Facts, facts_in
from rwx.http import Client, plain_client
from rwx.jev import Jev, JevReport, review_with_jev
from rwx.model.review import ModelReport, review_with_model
from rwx.openapi import Document, Operation
from rwx.openapi.fields import text
from rwx.rules import apply_rules
from rwx.verdict import Verdict

ENGINES = ("default", "mechanical", "model", "rwxlite", "jev")
DEFAULT_CONFIDENCE = 85
# Raise it with each change of the rules or the model, so that stored letters are judged again.
EDITION = 4


@dataclass(frozen=True)
class Labelling:
    """The verdicts by operation key, and what each model did."""

    engine: str
    verdicts: dict[str, Verdict]
    model: ModelReport
    jev: JevReport = field(default_factory=JevReport)


class Labeller:
    """An engine with its settings, checked before any work is done. Only Jev uses the `client`."""

    def __init__(self, engine: str = "default", confidence: int | None = None, client: Client = plain_client):
        if engine not in ENGINES:
            raise RwxError(f"There is no engine {engine!r}. Choose one of {', '.join(ENGINES)}.")
        self.engine = "model" if engine == "rwxlite" else engine
        if confidence is not None and self.engine != "model":
            raise RwxError("A confidence applies only to the model engine.")
        if confidence is not None and not (type(confidence) is int and 0 <= confidence <= 99):
            raise RwxError("The confidence must be a whole number from 0 to 99.")
        self._confidence = DEFAULT_CONFIDENCE if confidence is None and self.engine == "model" else confidence
        self._jev = Jev.from_environment(client) if self.engine == "jev" else None

    def label(self, facts: Mapping[str, Facts]) -> Labelling:
        rulings = {key: apply_rules(each) for key, each in facts.items()}
        if self.engine in ("default", "model"):
            return Labelling(self.engine, *review_with_model(facts, rulings, self._confidence))
        verdicts = {key: ruling.verdict for key, ruling in rulings.items()}
        model_off = ModelReport(why_off=f"engine {self.engine}")
        if self._jev is None:
            return Labelling(self.engine, verdicts, model_off)
        verdicts, report = review_with_jev(self._jev, facts, verdicts)
        return Labelling(self.engine, verdicts, model_off, report)


def label_document(
    document: Document | dict[str, Any],
    *,
    engine: str = "default",
    confidence: int | None = None,
    client: Client = plain_client,
) -> dict[str, Verdict]:
    """The verdict on each operation, by its key, such as "GET /pets"."""
    return Labeller(engine, confidence, client).label(facts_in(_as_document(document))).verdicts


def operations_from(document: Document | dict[str, Any]) -> list[Operation]:
    """The operations of a document, or of the parsed JSON or YAML of one, in its order."""
    return list(_as_document(document).operations)


def classify(operation: Operation | Mapping[str, Any]) -> Verdict:
    """The rules' verdict on one operation.

    A mapping needs `method` and `path`, and may have `operationId`, `summary` and `description`.
    """
    if isinstance(operation, Operation):
        return apply_rules(Facts.of(operation)).verdict
    method, path = operation.get("method"), operation.get("path")
    if not isinstance(method, str) or not isinstance(path, str):
        raise RwxError('An operation needs a "method" and a "path", as text.')
    name, summary, description = (
        text(operation.get(key)) for key in ("operationId", "summary", "description")
    )
    return apply_rules(Facts(method.upper(), path, name, summary, description)).verdict


def _as_document(document: Document | dict[str, Any]) -> Document:
    return document if isinstance(document, Document) else Document.from_raw(document)
