"""Finding invocations."""

from datetime import timedelta

from django.db.models import Case, OuterRef, Subquery, When
from django.utils import timezone

from autopilot.errors import NotFound
from autopilot.invocations.admission import reconsider
from autopilot.lookup import by_id_prefix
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
