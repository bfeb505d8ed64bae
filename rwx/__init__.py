"""Say what each operation of an API does: r reads, w writes, x cannot be undone."""

from rwx.labelling import label_document
from rwx.verdict import Verdict

__all__ = ["Verdict", "label_document"]
