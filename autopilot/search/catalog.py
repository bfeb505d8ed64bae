"""This node's tools as search knows them: an index for each set of tools, and their stored vectors."""

import atexit
import json
import threading
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.db.models import QuerySet

from autopilot.models import Capability, Embedding, Identity, Revision, Role
from autopilot.models.identities import ToolList
from autopilot.search.entries import Entry
from autopilot.store import write
from autopilot.terms_version import terms_version

# The start of the model's SHA-256, and a number to raise whenever `Entry.texts` changes.
VECTOR_VERSION = "afdb6f1a-1"
_STORED_AS = "<f2"
_READ_AT_ONCE = 200
_EMBEDDED_AT_ONCE = 16
_MAX_ENTRIES = 50_000
_RECHECK_SECONDS = 0.5

_entries: dict[str, Entry] = {}  # By revision, which never changes.
_indexing = threading.Lock()
_searched = threading.Event()
_embedding = threading.Lock()
atexit.register(_embedding.acquire)  # Python aborts if it exits while a thread is inside ONNX Runtime.


def search_tools(
    revisions: tuple[str, ...], foreign: tuple[Entry, ...], query: str, limit: int
) -> list[Entry]:
    """Never waits for the embedder: a tool that has no vector yet is found by its words."""
    _searched.set()
    with _indexing:
        catalog = _catalog(revisions, foreign)
        catalog.read_new_vectors()
    return catalog.index.search(query, limit)


class _Catalog:
    def __init__(self, revisions: tuple[str, ...], foreign: tuple[Entry, ...]) -> None:
        from autopilot.search.index import Index

        if len(_entries) > _MAX_ENTRIES:
            _entries.clear()
        for batch in _batches([each for each in revisions if each not in _entries]):
            _entries.update(_entries_of(Revision.objects.filter(id__in=batch)))
        self.index = Index([*(_entries[each] for each in revisions), *foreign])
        self._unembedded = {revision: number for number, revision in enumerate(revisions)}
        self._next_check = 0.0

    def read_new_vectors(self) -> None:
        import numpy as np

        if time.monotonic() < self._next_check:
            return
        for batch in _batches(list(self._unembedded)):
            stored = Embedding.objects.filter(revision__in=batch, version=VECTOR_VERSION)
            for revision, vector in stored.values_list("revision", "vector"):
                self.index.set_vector(self._unembedded.pop(revision), np.frombuffer(vector, _STORED_AS))
        self._next_check = time.monotonic() + _RECHECK_SECONDS


_catalog = lru_cache(maxsize=8)(_Catalog)  # Agents with the same tools share one.


class Embedder:
    """Gives each shared revision its vector. Where nobody is likely to search, it loads no model."""

    def __init__(self, *, most_listed: int) -> None:
        self._most_listed = most_listed
        self._done_for: tuple[str, bool] | None = None

    def catch_up(self) -> None:
        state = terms_version(), _searched.is_set()
        if state != self._done_for:
            if _searched.is_set() or self._agents_must_search():
                embed_shared_tools()
            self._done_for = state

    def _agents_must_search(self) -> bool:
        agents = Identity.objects.filter(role=Role.AGENT, removed_at=None)
        many = Capability.objects.shared().count() > self._most_listed
        return (agents if many else agents.filter(tool_list=ToolList.SEARCH)).exists()


def embed_shared_tools() -> None:
    shared = Capability.objects.shared().exclude(revision=None).order_by("-revision__created_at")
    lacking = shared.exclude(revision__embedding__version=VECTOR_VERSION).values_list("revision", flat=True)
    while batch := list(lacking[:_EMBEDDED_AT_ONCE]):
        with _embedding:
            rows = list(_embeddings_of(batch))
        if not rows:
            return
        with write():
            Embedding.objects.bulk_create(
                rows, update_conflicts=True, unique_fields=["revision"], update_fields=["version", "vector"]
            )


def _embeddings_of(revisions: list[str]) -> Iterator[Embedding]:
    from autopilot.search.encoder import load_encoder

    if encoder := load_encoder():
        for revision, entry in _entries_of(Revision.objects.filter(id__in=revisions)):
            vector = encoder.vector(entry.texts).astype(_STORED_AS).tobytes()
            yield Embedding(revision_id=revision, version=VECTOR_VERSION, vector=vector)


def _batches(revisions: Sequence[str]) -> Iterator[Sequence[str]]:
    return (revisions[start : start + _READ_AT_ONCE] for start in range(0, len(revisions), _READ_AT_ONCE))


def _entries_of(revisions: QuerySet[Revision]) -> Iterator[tuple[str, Entry]]:
    rows = revisions.select_related("capability__service")
    for revision in rows.defer("descriptor", "config", "capability__service__settings"):
        capability = revision.capability
        entry = Entry.of(
            capability.tool,
            revision.summary,
            revision.description,
            revision.letter,
            destructive=revision.destructive,
            operation=capability.operation,
            service=capability.service.name if capability.service else "",
            tags=capability.tags,
            input_schema=json.loads(revision.input_schema),
        )
        yield revision.id, entry
