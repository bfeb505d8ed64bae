"""Telling an invocation's requester and its provider about it."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db.models.functions import Length
from django.utils import timezone

from autopilot.access.backend import Preview, backend_for, refusal_advice
from autopilot.access.rules.presenting import verdict_in_words
from autopilot.errors import InputRefused, NotReady
from autopilot.invocations.admission import reconsider
from autopilot.invocations.decisions import Decided, what_it_needs
from autopilot.invocations.fields import texts_in
from autopilot.invocations.groups import Group, fair_share, groups, open_rows
from autopilot.invocations.history import Found
from autopilot.invocations.outcomes import outcome_of
from autopilot.invocations.payloads import error_of, input_of, output_of
from autopilot.invocations.reading import repeated_by
from autopilot.invocations.rights import credential_link
from autopilot.models import Identity, Invocation, State
from autopilot.services.retry_after import RETRY_STATUSES
from autopilot.text import shorten

# A list opens small inputs and only a few large ones.
_ROOM_FOR_LARGE_INPUTS = 1 << 20


def request_preview(invocation: Invocation) -> Preview | None:
    """The request that it sends under its revision. None if there can be none."""
    revision = invocation.revision
    if revision is None or not invocation.has_input:
        return None
    try:
        backend = backend_for(revision.kind)
        return backend.preview(backend.prepare(revision, input_of(invocation)))
    except (InputRefused, NotReady):
        return None


def advice_on(invocation: Invocation) -> str | None:
    """For the owner, who alone can act on it."""
    is_refused = invocation.error_code == InputRefused.code
    return refusal_advice(invocation.revision.kind) if is_refused and invocation.revision else None


def when_to_retry(invocation: Invocation) -> str:
    """A REST output's note, which a long body would bury. Any other kind has it in its error's message."""
    match output_of(invocation) if invocation.status in RETRY_STATUSES else None:
        case {"note": str(note)}:
            return shorten(note, 500)
    return ""


def summary_as_json(invocation: Invocation) -> dict[str, Any]:
    """Without the payloads, for lists."""
    return {
        "id": invocation.id,
        "capability": invocation.capability_id or invocation.remote_capability,
        "tool": invocation.tool,
        "requester": invocation.requester_id,
        "requester_name": str(invocation.requester),
        "node": invocation.provider_id,
        "state": invocation.state,
        "waiting_for": invocation.waiting_for or None,
        "outcome": outcome_of(invocation),
        "status": invocation.status,
        "error_code": invocation.error_code or None,
        "created_at": _time(invocation.created_at),
        "expires_at": _time(invocation.expires_at),
        "started_at": _time(invocation.started_at),
        "finished_at": _time(invocation.finished_at),
    }


def invocation_as_json(invocation: Invocation) -> dict[str, Any]:
    """What its requester may know."""
    return {
        **summary_as_json(invocation),
        "output": output_of(invocation),
        "output_media_type": invocation.media_type if invocation.state == State.COMPLETED else None,
        "error": error_of(invocation),
        "link": credential_link(invocation),
        "purged": invocation.purged,
        "result": invocation.result or None,
    }


def advised_as_json(invocation: Invocation) -> dict[str, Any]:
    return {**invocation_as_json(invocation), "advice": advice_on(invocation)}


def request_as_json(
    invocation: Invocation, viewer: Identity | None = None, *, with_input: bool = True
) -> dict[str, Any]:
    """What a person needs in order to decide. It names the server, so it is only for those who may."""
    twin, verdict = repeated_by(invocation, viewer), verdict_in_words(invocation)
    tool_input = input_of(invocation) if with_input else None
    revision = invocation.revision
    preview = request_preview(invocation) if invocation.is_pending and with_input else None
    return {
        **advised_as_json(invocation),
        "requester_role": invocation.requester.role,
        "letter": revision.letter if revision else None,
        "revision": revision.number if revision else None,
        "input": tool_input,
        "decoded": dict(texts_in(tool_input)),
        "input_omitted": not with_input,
        "request": asdict(preview) if preview else None,
        "repeats": twin and twin.id,
        "repeated": twin and summary_as_json(twin),
        "needs": what_it_needs(invocation, viewer) if invocation.is_pending else None,
        "other_approver": invocation.other_approver,
        "decided_by": invocation.decided_by or None,
        "rule": invocation.rule if verdict else None,
        "verdict": verdict or None,
    }


def queue_as_json(
    limit: int, requester: str | None = None, tool: str | None = None, viewer: Identity | None = None
) -> dict[str, Any]:
    """Past the limit, each requester still has its share."""
    reconsider(Invocation.objects.filter(expires_at__lte=timezone.now()))
    found = groups(requester, tool, viewer=viewer)
    opened = open_rows(found, fair_share(found, limit), viewer)
    shown, room = [], _ROOM_FOR_LARGE_INPUTS
    for invocation in (row.invocation for group in opened for row in group.rows):
        cost = 0 if vars(invocation)["small_input"] else _input_size(invocation)
        shown.append(request_as_json(invocation, viewer, with_input=cost <= room))
        room -= cost if cost <= room else 0
    count = sum(len(group.places) for group in found)
    return {"invocations": shown, "count": count, "groups": [_group_as_json(group) for group in opened]}


def decided_as_json(decided: Decided) -> dict[str, Any]:
    return {
        "invocations": [summary_as_json(each) for each in decided.invocations],
        "refused": [{"id": id, "error": error.as_json()} for id, error in decided.refused.items()],
    }


def found_as_json(found: Found) -> dict[str, Any]:
    more = {"more_before": _time(found.last.created_at)} if found.last else {}
    return {"invocations": [summary_as_json(each) for each in found.calls], **more}


def _group_as_json(group: Group) -> dict[str, Any]:
    return {
        "requester": group.first.requester_id,
        "requester_name": str(group.first.requester),
        "tool": group.first.tool,
        "count": len(group.places),
        "common": [str(each) for each in group.common],
        "rows": [
            {"id": row.invocation.id, "differs": [str(each) for each in row.fields], "whole": row.is_whole}
            for row in group.rows
        ],
    }


def _input_size(invocation: Invocation) -> int:
    return int(Invocation.objects.values_list(Length("sealed_input"), flat=True).get(id=invocation.id))


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
