"""What a new version of a document means for the tools shared from an earlier one."""

from dataclasses import dataclass
from typing import Literal

from autopilot.errors import NotReady
from autopilot.models import Capability
from rest_tools.documents.listing import Row, listing_of
from rest_tools.documents.store import load_document, stored_documents
from rest_tools.models import StoredDocument
from rest_tools.tools import ToolConfig, config_of, rest_capabilities
from rest_tools.wire import describe_changes


@dataclass(frozen=True)
class Change:
    api: str
    id: str
    tool: str
    operation: str
    status: Literal["unchanged", "changed", "gone"]
    changes: list[str]


def changes_for(stored: StoredDocument) -> list[Change]:
    """One for each tool that is shared from another version of this document."""
    in_use = set(rest_capabilities().values_list("revision__config__document", flat=True)) - {stored.hash}
    if not in_use:
        return []
    listing = listing_of(stored)
    servers = {
        other.hash: other.listing["servers"]
        for other in stored_documents().filter(hash__in=in_use).defer(None).defer("content")
        if _are_versions(other, stored)
    }
    rows = {row.operation: row for row in listing.rows}
    changes = []
    for capability in rest_capabilities().filter(revision__config__document__in=list(servers)):
        config = config_of(capability.revision)
        row = rows.get(capability.operation)
        found = _differences(capability, config, row, stored) if row else []
        if row and not config.connection.server_chosen and servers[config.document] != listing.servers:
            found.append(f"the document's servers are now {', '.join(listing.servers) or 'not given'}")
        changes.append(
            Change(
                str(capability.service),
                capability.id,
                capability.tool,
                capability.operation,
                "gone" if row is None else "changed" if found else "unchanged",
                found,
            )
        )
    return changes


def _are_versions(one: StoredDocument, other: StoredDocument) -> bool:
    """Two likenesses of four: a title may hold a version, and many documents are just called "API"."""
    ours, theirs = ({row["operation"] for row in each.listing["rows"]} for each in (one, other))
    likenesses = [
        one.title == other.title,
        bool(one.url) and one.url == other.url,
        bool(one.listing["servers"]) and one.listing["servers"] == other.listing["servers"],
        2 * len(ours & theirs) >= min(len(ours), len(theirs)),
    ]
    return sum(likenesses) >= 2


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
