"""Label a live call with a document that was loaded or found, or with none."""

from weakref import WeakKeyDictionary

from rwx.facts import facts_in
from rwx.labelling import Labeller
from rwx.matching import Match, Matcher, matcher_from
from rwx.outputs.formats import sidecar
from rwx.outputs.rows import mapped_operations, rows_of, vendor_of
from rwx.sources import Spec
from rwx.urls import http_url

_NO_SPEC = matcher_from([])
_matchers: WeakKeyDictionary[Spec, Matcher] = WeakKeyDictionary()


def classify_call(found: Spec | None, method: str, url: str) -> Match:
    """The rules' label for the operation that a call matches, or else for its method and path."""
    if found is None:
        return _NO_SPEC.match(method, url)
    if found not in _matchers:
        _matchers[found] = _matcher_for(found)
    return _matchers[found].match(method, url)


def _matcher_for(spec: Spec) -> Matcher:
    vendor = vendor_of(spec)
    labelling = Labeller("mechanical").label(facts_in(spec.document))
    review = sidecar(spec, vendor, rows_of(mapped_operations(spec.document), labelling, vendor))
    if asked := http_url(spec.address or ""):
        # Documents often name a placeholder host, so they also speak for the host that was asked about.
        bases = [url.pathname for url in map(http_url, review["servers"]) if url] or [""]
        review["servers"] += [asked.origin + base for base in bases]
    return matcher_from([review])
