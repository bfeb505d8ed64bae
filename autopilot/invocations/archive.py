"""The archive: calls that have left the database, as receipts in compressed files.

A file is gzipped JSON lines. The first has the version, the node's card and the ids of the calls, so that a
search reads no more of it. Each further line is one call.
"""

import gzip
import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.core.files.base import ContentFile

from autopilot.crypto import envelopes
from autopilot.crypto.cards import read_card
from autopilot.crypto.receipts import verify_receipt
from autopilot.errors import BadEvidence, Invalid, NotFound
from autopilot.invocations.receipts import has_receipt, signed_chain
from autopilot.invocations.storage import listing, storage
from autopilot.models import Identity, Invocation
from autopilot.models.ids import is_id
from autopilot.people.node import node_keys, owner

VERSION = 1
FOLDER = "archive"
_FACTS = (
    *("id", "tool", "requester_id", "provider_id", "state", "error_code", "status", "rule", "decided_by"),
    *("created_at", "decided_at", "started_at", "finished_at"),
)


def write_archive(calls: Sequence[Invocation]) -> None:
    """One file, named after its calls, so that a second try after a crash replaces it."""
    own, ids = owner(), [each.id for each in calls]
    lines = [{"type": "bnw-archive", "version": VERSION, "node": own.card, "ids": ids}]
    lines += [_record(each, own) for each in calls]
    text = "".join(json.dumps(line, separators=(",", ":"), default=_time) + "\n" for line in lines)
    mark = hashlib.sha256("".join(ids).encode()).hexdigest()[:16]
    name = f"{FOLDER}/{calls[0].finished_at:%Y-%m-%d/%H%M%S}-{mark}.jsonl.gz"
    storage().save(name, ContentFile(gzip.compress(text.encode(), 6, mtime=0)))


def archive_names() -> Iterator[str]:
    """The newest first."""
    for day in reversed(listing(FOLDER)[0]):
        yield from (f"{FOLDER}/{day}/{name}" for name in reversed(listing(f"{FOLDER}/{day}")[1]))


def find_archived(invocation_id: str) -> dict[str, Any]:
    """Its record, verified."""
    if not is_id(invocation_id):
        raise Invalid("The archive is searched by a call's whole id, which has 32 characters.")
    damage = None
    for name in archive_names():
        try:
            with _opened(name) as (head, records):
                if invocation_id in head["ids"]:
                    record = next(each for each in records if each["call"]["id"] == invocation_id)
                    _verify(record, head)
                    return record
        except BadEvidence as error:
            damage = error  # The call may well be in another file.
    raise damage or NotFound(f"The archive has no call {invocation_id}.", code="unknown_invocation")


def verify_archive() -> tuple[int, int]:
    """Returns the numbers of files and of calls."""
    files = calls = 0
    for name in archive_names():
        with _opened(name) as (head, records):
            if [_verify(each, head) for each in records] != head["ids"]:
                raise BadEvidence("It does not hold the calls that its first line names.")
            files, calls = files + 1, calls + len(head["ids"])
    return files, calls


def _record(call: Invocation, own: Identity) -> dict[str, Any]:
    facts = {name: getattr(call, name) for name in _FACTS} | {"requester": str(call.requester)}
    if has_receipt(call):
        return {"call": facts, "receipt": signed_chain(call, own)}
    return {"call": facts, "receipt": None, "invocation": call.envelope, "result": call.result}


def _time(moment: Any) -> str:
    return str(moment.isoformat(timespec="milliseconds"))


def _verify(record: dict[str, Any], head: dict[str, Any]) -> str:
    """Returns the call's id."""
    if record["receipt"]:
        chain = verify_receipt(record["receipt"])
        result, parties = chain.result, [chain.provider.keys.id, chain.requester.keys.id]
    else:  # The other node signed nothing, so this one ended the call.
        own = read_card(head["node"]).keys
        result, parties = envelopes.verify(record["result"], "result", own), [own.id]
        if result["request"] != envelopes.digest(record["invocation"]):
            raise BadEvidence("The result answers another invocation.")
    if node_keys().id not in parties:
        raise BadEvidence("It holds a call that this node had no part in.")
    if (result["invocation"], result["state"]) != (record["call"]["id"], record["call"]["state"]):
        raise BadEvidence("A call's id or state is not the one that was signed.")
    return str(result["invocation"])


@contextmanager
def _opened(name: str) -> Iterator[tuple[dict[str, Any], Iterator[dict[str, Any]]]]:
    try:
        with storage().open(name) as file, gzip.open(file) as lines:
            head = json.loads(next(lines))
            if (head["type"], head["version"]) != ("bnw-archive", VERSION):
                raise BadEvidence(f"It is not an archive in format version {VERSION}.")
            yield head, map(json.loads, lines)
    except BadEvidence as error:
        raise BadEvidence(f"{name}: {error.message}", code=error.code) from None
    except (gzip.BadGzipFile, zlib.error, EOFError, StopIteration, KeyError, TypeError, ValueError):
        raise BadEvidence(f"{name}: It is damaged or cut short.") from None
