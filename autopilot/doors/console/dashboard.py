from functools import partial

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe
from django_htmx.http import trigger_client_event

from autopilot.doors.console.activity import activity
from autopilot.doors.console.health import health
from autopilot.doors.console.pages import is_current, no_news, page, version_of
from autopilot.doors.console.visitors import for_everyone, visitor
from autopilot.doors.status import node_problems
from autopilot.invocations.fields import with_small_inputs
from autopilot.invocations.groups import Group, fair_share, groups
from autopilot.invocations.notifications import waiting_for
from autopilot.invocations.reading import invocations_of
from autopilot.models import Invocation, Role
from autopilot.people.identities import identities
from autopilot.terms_version import terms_version

_RECENT = 8
_WAITING = 5
_PROBLEM_SECONDS = 5


@for_everyone
@require_safe
def dashboard(request: HttpRequest) -> HttpResponse:
    """The template keeps its HTML under `version`, and reads the querysets only when that has changed."""
    if not visitor(request).is_owner:
        return redirect("queue" if visitor(request).role == Role.APPROVER else "history")
    waiting = list(waiting_for(visitor(request)).values_list("id", "waiting_for", "revision"))
    recent = invocations_of(None)[:_RECENT]
    news = version_of(waiting, list(recent.values_list("id", "state", "waiting_for", "purged")))
    day, tools = activity(news), health()
    has_agent = identities(Role.AGENT).exists()
    problems = cache.get_or_set(
        f"problems:{version_of(news, terms_version())}", node_problems, _PROBLEM_SECONDS
    )
    version = version_of(news, day.hours, tools.version, has_agent, problems)
    if is_current(request, version):
        return no_news()
    context = {
        "version": version,
        "waiting": len(waiting),
        "requests": partial(_some_of_each, {id for id, *_ in waiting}),
        "recent": with_small_inputs(invocations_of(None).for_listing())[:_RECENT],
        "day": day,
        "health": tools,
        "problems": problems,
        "doubts": list(tools.doubts.items()),
        "has_agent": has_agent,
    }
    return page(request, "console/dashboard.html", context)


def _some_of_each(waiting: set[str]) -> list[Invocation]:
    """So that no requester's flood hides another's one request."""
    theirs = [
        Group(places)
        for group in groups()
        if (places := [each for each in group.places if each.id in waiting])
    ]
    chosen = Invocation.objects.filter(id__in=fair_share(theirs, _WAITING)).for_listing()
    return list(with_small_inputs(chosen).order_by("from_stranger", "created_at"))


@for_everyone
@require_safe
def pulse(request: HttpRequest) -> HttpResponse:
    """The count that every page keeps in its title and its navigation."""
    return trigger_client_event(no_news(), "waiting", {"count": waiting_for(visitor(request)).count()})
