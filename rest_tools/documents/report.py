"""What an import tells of a document."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from autopilot.models import Service
from autopilot.text import plural
from rest_tools.documents.changes import added_in, changes_for, is_version_of
from rest_tools.documents.listing import listing_of
from rest_tools.documents.provenance import Provenance
from rest_tools.models import KIND, StoredDocument


def document_as_json(stored: StoredDocument) -> dict[str, Any]:
    """With the letters of the API that it is shared as, if that is just one."""
    titled = Service.objects.filter(kind=KIND, settings__title=stored.title)
    apis = [each.name for each in titled if is_version_of(each, stored)]
    listing, provenance = listing_of(stored, apis[0] if len(apis) == 1 else ""), Provenance.of(stored)
    return {
        "hash": stored.hash,
        "title": stored.title,
        "version": stored.version,
        "url": stored.url or None,
        "servers": listing.servers,
        "security_schemes": listing.security_schemes,
        "operations": [row.as_json() for row in listing.rows],
        "unread_paths": [{"path": path, "reason": reason} for path, reason in listing.unread_paths.items()],
        "unread_files": [
            {"file": file, "reason": why} for file, why in sorted(provenance.unread_files.items())
        ],
        "overlays": [each.name for each in provenance.overlays],
        "warnings": list(provenance.warnings),
        "nothing_to_share": why_nothing_to_share(stored),
        "added_operations": added_in(stored),
        "shared_tools": [asdict(change) for change in changes_for(stored)],
    }


def why_nothing_to_share(stored: StoredDocument) -> str | None:
    reasons = Counter(row["reason"] for row in stored.listing["rows"])
    if None in reasons:
        return None
    if files := Provenance.of(stored).unread_files:
        name, reason = min(files.items())
        more = f" and {plural(len(files) - 1, 'other file')}" if len(files) > 1 else ""
        return f"Nothing can be shared, and {name}{more} could not be read. {reason}"
    if reasons := reasons + Counter(stored.listing["unread_paths"].values()):
        cause = reasons.most_common(1)[0][0].rstrip(".")
        return f"Nothing can be shared{', most often' if len(reasons) > 1 else ''} because {cause}."
    return "Nothing can be shared: the document has no operations under paths. Webhooks cannot be called."
