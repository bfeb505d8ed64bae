"""What a new version of a document means for the tools shared from an earlier one."""

import re
from dataclasses import dataclass
from typing import Literal

from autopilot.errors import NotReady
from autopilot.models import Capability, Service
from rest_tools.documents.listing import Row, listing_of
from rest_tools.documents.provenance import Outline, outline_of
from rest_tools.documents.store import listed_documents, load_document, stored_documents
from rest_tools.models import StoredDocument
from rest_tools.tools import ToolConfig, config_of, rest_capabilities
from rest_tools.wire import describe_changes

Status = Literal["unchanged", "changed", "gone"]

# What frameworks call an API that nobody has named, and the routes that most APIs have.
_ANY_APIS_TITLE = re.compile(
    r"(fast|ninja|litestar |my |rest |web ?)?api|openapi definition|api documentation|swagger|title|", re.I
)
_ANY_APIS_PATH = re.compile(
    r" /$|/(health|ready|live)(z|check|ness)?/?$|/(ping|status|version|metrics)/?$", re.I
)


@dataclass(frozen=True)
class Change:
    api: str
    id: str
    tool: str
    operation: str
    status: Status
    changes: list[str]


def changes_for(stored: StoredDocument) -> list[Change]:
    """One for each tool that is shared from another version of this document."""
    others = _versions_in_use(stored)
    rows: dict[str, dict[str, Row]] = {}
    changes = []
    for capability in rest_capabilities().filter(revision__config__document__in=list(others)):
        api, config = str(capability.service), config_of(capability.revision)
        rows[api] = rows.get(api) or {row.operation: row for row in listing_of(stored, api).rows}
        row = rows[api].get(capability.operation)
        found = _differences(capability, config, row, stored) if row else []
        if row and others[config.document].listing["servers"] != stored.listing["servers"]:
            found.append(
                f"the document's servers are now {', '.join(stored.listing['servers']) or 'not given'}"
            )
            if config.connection.server_chosen:
                found[-1] += f", but its calls stay with the one that you chose, {config.connection.server}"
        status: Status = "gone" if row is None else "changed" if found else "unchanged"
        changes.append(Change(api, capability.id, capability.tool, capability.operation, status, found))
    return changes


def added_in(stored: StoredDocument) -> list[str]:
    """Its operations that the versions in use lack."""
    others = list(_versions_in_use(stored).values())
    return sorted(_operations(stored).difference(*map(_operations, others))) if others else []


def is_version_of(service: Service, stored: StoredDocument) -> bool:
    in_use = stored_documents().filter(hash=service.settings["document"]).first()
    return in_use is not None and are_versions(in_use, stored)


def are_versions(one: StoredDocument, other: StoredDocument) -> bool:
    return _are_alike(outline_of(one), outline_of(other), same_url=bool(one.url) and one.url == other.url)


def latest_version(outline: Outline, url: str) -> StoredDocument | None:
    """Of the document that is being imported: the one that was imported last."""
    return next(
        (
            each
            for each in listed_documents().iterator(chunk_size=10)
            if _are_alike(outline, outline_of(each), same_url=bool(url) and url == each.url)
        ),
        None,
    )


def _are_alike(one: Outline, other: Outline, *, same_url: bool) -> bool:
    """Two likenesses of four, since a title may hold a version. What any API has does not count."""
    ours, theirs = (
        {key for key in each.operations if not _ANY_APIS_PATH.search(key)} for each in (one, other)
    )
    likenesses = [
        one.title == other.title and not _ANY_APIS_TITLE.fullmatch(one.title.strip()),
        same_url,
        one.servers == other.servers and "://" in str(one.servers),
        bool(ours & theirs) and 2 * len(ours & theirs) >= min(len(ours), len(theirs)),
    ]
    # With so plain a title, a file has nothing but its operations to be known by.
    nearly_all = (
        one.title == other.title and bool(ours & theirs) and 4 * len(ours & theirs) >= 3 * len(ours | theirs)
    )
    return one.hash == other.hash or sum(likenesses) >= 2 or nearly_all


def _versions_in_use(stored: StoredDocument) -> dict[str, StoredDocument]:
    in_use = set(rest_capabilities().values_list("revision__config__document", flat=True)) - {stored.hash}
    others = listed_documents().filter(hash__in=in_use)
    return {other.hash: other for other in others if are_versions(other, stored)}


def _operations(stored: StoredDocument) -> set[str]:
    return {row["operation"] for row in stored.listing["rows"]}


def _differences(capability: Capability, config: ToolConfig, row: Row, stored: StoredDocument) -> list[str]:
    if row.fingerprint == config.fingerprint:
        return []
    try:
        old, new = load_document(config.document), load_document(stored.hash)
    except NotReady:
        return ["the earlier document is no longer there to compare with"]
    before, after = old.operation(row.operation), new.operation(row.operation)
    found = describe_changes(old, before, new, after) if before and after else []
    if row.label.letter != capability.revision.letter:
        found.append(f"its letter goes from {capability.revision.letter} to {row.label.letter}")
    if row.reason:
        found.append(f"it can no longer be shared: {row.reason}")
    return found or ["its definition changed"]
