from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from autopilot.doors.console.pages import page


@require_safe
def choose(request: HttpRequest) -> HttpResponse:
    return page(request, "console/provide.html")
