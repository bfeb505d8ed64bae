"""Telling an invocation's requester and its provider about it."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from django.db.models.functions import Length
from django.utils import timezone

from autopilot.access.backend import Preview, backend_for, refusal_advice
from autopilot.errors import InputRefused, NotReady
from autopilot.invocations.admission import reconsider
from autopilot.invocations.decisions import what_it_needs
from autopilot.invocations.payloads import error_of, input_of, output_of
from autopilot.invocations.reading import queue, with_repeats
from autopilot.models import Invocation, State

# A list opens small inputs and only a few large ones, or a requester could make the queue too slow to read.
SMALL_INPUT_BYTES = 32 << 10
_ROOM_FOR_LARGE_INPUTS = 1 << 20


def request_preview(invocation: Invocation) -> Preview | None:
    """The request that it sends under its revision. None if there can be none."""
    revision = invocation.revision
    if revision is None or invocation.purged:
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
        "purged": invocation.purged,
        "result": invocation.result or None,
    }


def advised_as_json(invocation: Invocation) -> dict[str, Any]:
    return {**invocation_as_json(invocation), "advice": advice_on(invocation)}


def request_as_json(invocation: Invocation, *, with_input: bool = True) -> dict[str, Any]:
    """What the provider needs in order to decide. It names the server, so it is for the owner alone."""
    if not hasattr(invocation, "repeats"):
        vars(invocation)["repeats"] = vars(with_repeats(Invocation.objects.only("id")).get(id=invocation.id))[
            "repeats"
        ]
    revision = invocation.revision
    preview = request_preview(invocation) if invocation.is_pending and with_input else None
    return {
        **advised_as_json(invocation),
        "requester_role": invocation.requester.role,
        "letter": revision.letter if revision else None,
        "revision": revision.number if revision else None,
        "input": input_of(invocation) if with_input else None,
        "input_omitted": not with_input,
        "request": asdict(preview) if preview else None,
        "repeats": vars(invocation)["repeats"],
        "needs": what_it_needs(invocation) if invocation.is_pending else None,
        "decided_by": invocation.decided_by or None,
    }


def queue_as_json(limit: int) -> dict[str, Any]:
    reconsider(Invocation.objects.filter(expires_at__lte=timezone.now()))
    requests = queue().select_related("requester", "revision").defer("sealed_input")
    shown, room = [], _ROOM_FOR_LARGE_INPUTS
    for each in requests.annotate(size=Length("sealed_input"))[:limit]:
        size = vars(each)["size"]
        cost = size if size > SMALL_INPUT_BYTES else 0
        shown.append(request_as_json(each, with_input=cost <= room))
        room -= cost if cost <= room else 0
    return {"invocations": shown, "count": queue().count()}


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
