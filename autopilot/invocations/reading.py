"""Finding invocations."""

from datetime import timedelta

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from autopilot.errors import NotFound, NotSent
from autopilot.invocations.admission import reconsider
from autopilot.invocations.rights import seen_by
from autopilot.lookup import by_id_prefix, with_id_prefix
from autopilot.models import Capability, Identity, Invocation, Role, State
from autopilot.models.invocations import InvocationQuerySet
from autopilot.queries import row_of
from autopilot.text import shorten, suggestion

REPEAT_WINDOW = timedelta(hours=24)


def invocations_of(viewer: Identity | None) -> InvocationQuerySet:
    return Invocation.objects.filter(seen_by(viewer)).order_by("-created_at")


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


def asked_by(
    rows: InvocationQuerySet, requester: str | None, viewer: Identity | None = None
) -> InvocationQuerySet:
    """An id or its start, "stranger", or a name, which stands for all who have had it."""
    if not requester:
        return rows
    everyone = Identity.objects.all()
    found = everyone.filter(name__iexact=requester) | with_id_prefix(everyone, requester)
    if requester == Role.STRANGER:
        return rows.filter(Q(requester__role=Role.STRANGER) | Q(requester__in=found))
    if not (ids := list(found.values_list("id", flat=True))) and _knows_every_name(viewer):
        names = everyone.exclude(name="").values_list("name", flat=True).distinct()
        raise NotFound(f"There is no requester {shorten(requester, 64)}.{suggestion(requester, names)}")
    return rows.filter(requester__in=ids)


def for_tool(
    rows: InvocationQuerySet, name: str | None, viewer: Identity | None = None, *, in_part: bool = False
) -> InvocationQuerySet:
    """A tool's name or id, or an API's name."""
    if not name:
        return rows
    is_called = Q(tool__icontains=name) if in_part else Q(tool=name)
    named = Capability.objects.filter(is_called | Q(service__name=name) | Q(id=name))
    if not (in_part or named.exists()) and _knows_every_name(viewer):
        names = Capability.objects.shared().values_list("tool", flat=True)
        raise NotFound(f"There is no tool or API {shorten(name, 64)}.{suggestion(name, names)}")
    return rows.filter(Q(capability__in=named) | Q(is_called, capability=None))


def _knows_every_name(viewer: Identity | None) -> bool:
    """Anyone else finds no call under a name, whether or not it exists."""
    return viewer is None or viewer.is_owner


def add_repeats(invocations: InvocationQuerySet, viewer: Identity | None = None) -> list[Invocation]:
    """Gives each a `repeats`: a recent request with the same tool and input, if possible one that ran."""
    recent = invocations_of(viewer).filter(
        request_digest=OuterRef("request_digest"), created_at__gt=timezone.now() - REPEAT_WINDOW
    )
    ran = recent.filter(started_at__isnull=False).exclude(id=OuterRef("id")).exclude(error_code=NotSent.code)
    earlier = recent.filter(created_at__lt=OuterRef("created_at")).exclude(
        state__in=(State.EXPIRED, State.CANCELLED)
    )
    twin = Coalesce(Subquery(ran.values("id")[:1]), Subquery(earlier.values("id")[:1]))
    rows = list(invocations.annotate(twin=twin))
    twins = Invocation.objects.for_listing().in_bulk({vars(each)["twin"] or "" for each in rows})
    for each in rows:
        vars(each)["repeats"] = twins.get(vars(each)["twin"])
    return list(rows)


def repeated_by(invocation: Invocation, viewer: Identity | None = None) -> Invocation | None:
    if "repeats" not in vars(invocation):
        [invocation] = add_repeats(Invocation.objects.filter(id=invocation.id).only("id"), viewer)
    twin: Invocation | None = vars(invocation)["repeats"]
    return twin
