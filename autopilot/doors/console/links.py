"""The page of a decision link. It needs no sign-in, and shows one request and never its output."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods

from autopilot.doors.console.forms import typed_text
from autopilot.doors.console.invocations import request_facts
from autopilot.doors.console.pages import bare_page
from autopilot.errors import Invalid, NotFound
from autopilot.invocations import links

_TEMPLATE = "console/decide.html"


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def decide(request: HttpRequest, token: str) -> HttpResponse:
    """Only a button decides: chat programs fetch whatever they are shown."""
    try:
        facts = request_facts(*links.request_of(token))
        can_run = not any(part and part.is_cut for part in (facts["input"], facts["sent"]))
        if request.method != "POST":
            return bare_page(request, _TEMPLATE, facts | {"can_run": can_run})
        decision = request.POST.get("decision")
        if decision not in (("run", "decline") if can_run else ("decline",)):
            raise Invalid("Use a button on the link's page.")
        decided = links.decide(
            token, run=decision == "run", reason=typed_text(request.POST.get("reason", ""))
        )
    except NotFound as dead:
        return bare_page(request, _TEMPLATE, {"dead": dead.message}, status=410)
    return bare_page(request, _TEMPLATE, {"decided": decided, "decision": decision})
