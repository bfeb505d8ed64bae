"""Label every operation of a document."""

from rwx.facts import facts_in
from rwx.openapi import Document
from rwx.rules import apply_rules
from rwx.verdict import Verdict


def label_document(
    document: Document, *, engine: str = "default", confidence: int | None = None
) -> dict[str, Verdict]:
    """The verdict on each operation, by its key."""
    return {key: apply_rules(facts).verdict for key, facts in facts_in(document).items()}
