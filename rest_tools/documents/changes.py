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
    """One for each tool that is shared from another document with the same title."""
    versions = stored_documents().filter(title=stored.title).exclude(hash=stored.hash)
    servers = dict(versions.values_list("hash", "listing__servers"))
    if not servers:
        return []
    listing = listing_of(stored)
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
