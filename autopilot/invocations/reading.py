"""Finding invocations, and telling their requester and their provider about them."""

from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, OuterRef, Subquery, When
from django.utils import timezone

from autopilot.access.backend import Preview, backend_for
from autopilot.access.lookup import by_id_prefix
from autopilot.errors import InputRefused, NotFound, NotReady
from autopilot.invocations.admission import reconsider
from autopilot.invocations.decisions import what_it_needs
from autopilot.invocations.payloads import error_of, input_of, output_of
from autopilot.models import UNFINISHED, Identity, Invocation, Role, State, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import row_of
from autopilot.text import shorten

REPEAT_WINDOW = timedelta(hours=24)


def invocations_of(viewer: Identity | None) -> InvocationQuerySet:
    """The owner, or None for the owner, sees all. Anyone else sees their own."""
    everything = Invocation.objects.order_by("-created_at")
    return everything if viewer is None or viewer.is_owner else everything.filter(requester=viewer)


def find_invocation(name: str, viewer: Identity | None = None) -> Invocation:
    """By id or unique prefix. Another's invocation looks just like one that does not exist."""
    rows = invocations_of(viewer).order_by().select_related("requester", "revision")
    invocation = by_id_prefix(rows, name, "invocation")
    if invocation is None:
        raise NotFound(f"There is no invocation {shorten(name, 40)}.", code="unknown_invocation")
    if invocation.is_pending and invocation.expires_at <= timezone.now():
        reconsider(Invocation.objects.filter(id=invocation.id))  # No node may be running to do so.
        return rows.get(id=invocation.id)
    return invocation


def reload(invocation: Invocation) -> Invocation:
    fresh = row_of(Invocation, invocation.id)
    if not fresh.is_finished or fresh.revision_id != invocation.revision_id:
        return find_invocation(invocation.id)
    fresh.requester, fresh.revision = invocation.requester, invocation.revision  # Saves reading them again.
    return fresh


def queue() -> InvocationQuerySet:
    """Unfinished requests to this node: those that wait for the owner first, strangers' last, then by age."""
    return with_repeats(Invocation.objects.incoming().filter(state__in=UNFINISHED)).order_by(
        Case(When(requester__role=Role.STRANGER, then=1), default=0),
        Case(When(waiting_for=WaitingFor.PROVIDER, then=0), default=1),
        "created_at",
    )


def with_repeats(invocations: InvocationQuerySet) -> InvocationQuerySet:
    """Adds `repeats`: the id of a recent request with the same tool and input that ran or still may."""
    earlier = Invocation.objects.filter(
        request_digest=OuterRef("request_digest"),
        created_at__lt=OuterRef("created_at"),
        created_at__gt=timezone.now() - REPEAT_WINDOW,
    ).exclude(state__in=(State.EXPIRED, State.CANCELLED))
    annotated: InvocationQuerySet = invocations.annotate(
        repeats=Subquery(earlier.order_by("-created_at").values("id")[:1])
    )
    return annotated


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


def request_as_json(invocation: Invocation) -> dict[str, Any]:
    """What the provider needs in order to decide. It names the server, so it is for the owner alone."""
    if not hasattr(invocation, "repeats"):
        vars(invocation)["repeats"] = vars(with_repeats(Invocation.objects.only("id")).get(id=invocation.id))[
            "repeats"
        ]
    revision = invocation.revision
    preview = request_preview(invocation) if invocation.is_pending else None
    return {
        **invocation_as_json(invocation),
        "requester_role": invocation.requester.role,
        "letter": revision.letter if revision else None,
        "revision": revision.number if revision else None,
        "input": input_of(invocation),
        "request": asdict(preview) if preview else None,
        "repeats": vars(invocation)["repeats"],
        "needs": what_it_needs(invocation) if invocation.is_pending else None,
        "decided_by": invocation.decided_by or None,
    }


def queue_as_json(limit: int) -> dict[str, Any]:
    reconsider(Invocation.objects.filter(expires_at__lte=timezone.now()))
    requests = queue().select_related("requester", "revision")[:limit]
    return {"invocations": [request_as_json(each) for each in requests], "count": queue().count()}


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
