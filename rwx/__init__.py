"""Say what each operation of an API does: r reads, w writes, x cannot be undone."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rwx.calls import classify_call as classify_call
    from rwx.errors import LoadError as LoadError
    from rwx.errors import RwxError as RwxError
    from rwx.http import Client as Client
    from rwx.labelling import classify as classify
    from rwx.labelling import label_document as label_document
    from rwx.labelling import operations_from as operations_from
    from rwx.matching import Match as Match
    from rwx.matching import Matcher as Matcher
    from rwx.matching import matcher_from as matcher_from
    from rwx.matching import request_key as request_key
    from rwx.openapi import DocumentError as DocumentError
    from rwx.sources import Spec as Spec
    from rwx.sources import find_spec as find_spec
    from rwx.sources import load_spec as load_spec
    from rwx.verdict import Verdict as Verdict

# Each name is imported on first use, so a proxy that only matches loads no labelling, and the reverse.
_MODULES = {
    "calls": ("classify_call",),
    "errors": ("LoadError", "RwxError"),
    "http": ("Client",),
    "labelling": ("classify", "label_document", "operations_from"),
    "matching": ("Match", "Matcher", "matcher_from", "request_key"),
    "openapi": ("DocumentError",),
    "sources": ("Spec", "find_spec", "load_spec"),
    "verdict": ("Verdict",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"rwx.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'rwx' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [name for names in _MODULES.values() for name in names]
