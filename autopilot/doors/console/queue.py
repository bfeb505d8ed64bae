"""The queue: requests by requester and tool, to run or decline where they stand."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from autopilot.current import readers_of
from autopilot.doors.console.forms import typed_text
from autopilot.doors.console.pages import is_current, is_htmx, no_news, page, version_of
from autopilot.doors.console.payloads import Excerpt, excerpt, request_text
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.errors import Invalid
from autopilot.invocations.decisions import Decided, approve_many, decline_many
from autopilot.invocations.groups import Group, groups, open_rows
from autopilot.invocations.reading import find_invocation
from autopilot.models import PENDING, Identity, Role
from autopilot.models.ids import is_id
from autopilot.text import plural

GROUPS_A_PAGE = 20
ROWS_A_PAGE = 120
ROWS_A_GROUP = 30
_MOST_KEPT = 120  # Decided rows that stay in place. Their ids travel in the address of each poll.


@for_everyone
@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    return _page(request, _kept(request.GET.get("kept", "")))


@for_everyone
@require_POST
def run(request: HttpRequest) -> HttpResponse:
    """Only a row that shows its whole input has a revision to post."""
    revisions, unread = {}, {}
    for ticked in request.POST.getlist("request"):
        id, _, revision = ticked.partition(":")
        if revision.isdecimal() and len(revision) < 10:
            revisions[id] = int(revision)
        else:
            unread[id] = Invalid(
                "A request that is cut short, or needs something first, runs from its own page."
            )
    decided = approve_many(revisions, by=actor(request))
    decided.refused |= unread
    return _in_place(request, decided, list(revisions))


@for_everyone
@require_POST
def decline(request: HttpRequest) -> HttpResponse:
    ticked = [each.partition(":")[0] for each in request.POST.getlist("request")]
    unshown = [
        id
        for span in request.POST.getlist("unshown")
        for id in _between(*span.partition(":")[::2], visitor(request))
    ]
    decided = decline_many([*ticked, *unshown], typed_text(request.POST.get("reason", "")), by=actor(request))
    return _in_place(request, decided, ticked)


def _between(first_id: str, last_id: str, viewer: Identity) -> list[str]:
    """Of one group. Those that have come since the page counted them are left alone."""
    first, last = find_invocation(first_id, viewer), find_invocation(last_id, viewer)
    places = (
        each
        for group in groups(first.requester_id, first.capability_id, viewer=viewer)
        for each in group.unshown
    )
    return [each.id for each in places if first.created_at <= each.created_at <= last.created_at]


def _in_place(request: HttpRequest, decided: Decided, rows: list[str]) -> HttpResponse:
    kept = _kept(" ".join([request.POST.get("kept", ""), *rows]))
    refusals = [error.message for error in decided.refused.values()]
    trouble = f"{plural(len(refusals), 'request')} stayed as they were. " if len(refusals) > 1 else ""
    trouble += " ".join(list(dict.fromkeys(refusals))[:3])
    if is_htmx(request):
        response = _page(request, kept)
        response["BNW-Trouble"] = quote(trouble)
        return response
    if trouble:
        messages.error(request, trouble)
    anchor = f"#request-{kept[-1]}" if kept and not trouble else ""
    return redirect(f"/queue/?{_view(request)}&{urlencode({'kept': ' '.join(kept)})}{anchor}")


def _kept(ids: str) -> list[str]:
    return list(dict.fromkeys(filter(is_id, ids.split())))[-_MOST_KEPT:]


def _view(request: HttpRequest) -> str:
    return urlencode(
        {name: request.GET[name] for name in ("requester", "tool", "page") if name in request.GET}
    )


def _page(request: HttpRequest, kept: list[str]) -> HttpResponse:
    requester, tool = request.GET.get("requester"), request.GET.get("tool")
    viewer = visitor(request)
    everything = groups(kept=kept, viewer=viewer)
    version = version_of([group.places for group in everything])
    if is_current(request, version):
        return no_news()
    chosen = groups(requester, tool, kept=kept, viewer=viewer) if requester or tool else everything
    sheet = Paginator(chosen, GROUPS_A_PAGE).get_page(request.GET.get("page"))
    most = ROWS_A_PAGE if tool and len(sheet) == 1 else min(ROWS_A_GROUP, ROWS_A_PAGE // max(len(sheet), 1))
    fresh = [id for group in sheet for id in [each.id for each in group.places if each.id not in kept][:most]]
    shown = open_rows(list(sheet), [*fresh, *kept], viewer)
    rows = [row for group in shown for row in group.rows]
    sent: dict[str, Excerpt] = {
        row.invocation.id: excerpt(text)
        for row in rows
        if row.is_whole and (text := request_text(row.invocation))
    }
    context = {
        "groups": [(group, [(row, sent.get(row.invocation.id)) for row in group.rows]) for group in shown],
        "readers": readers_of(filter(None, (group.first.capability for group in shown))),
        "requesters": _requesters(everything),
        "is_moving": any(row.invocation.id in kept and not row.invocation.is_finished for row in rows),
        "sheet": sheet,
        "view": _view(request),
        "kept": " ".join(kept),
        "version": version,
    }
    return page(request, "console/queue.html", context)


def _requesters(of: Sequence[Group]) -> list[tuple[str, str, int]]:
    """For each: what filters by it, its name, and its pending requests. Strangers count as one."""
    counts: Counter[str] = Counter()
    for group in of:
        first = group.places[0]
        key = Role.STRANGER if first.role == Role.STRANGER else first.requester
        counts[key] += sum(each.state in PENDING for each in group.places)
    names = dict(Identity.objects.filter(id__in=counts).values_list("id", "name"))
    return [(key, names.get(key, "Strangers"), count) for key, count in counts.items()]
