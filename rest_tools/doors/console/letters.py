"""Reviewing an API's letters, the doubtful ones first."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from autopilot.access.selection import find_service
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.services import service_context
from autopilot.doors.console.visitors import actor
from autopilot.errors import Invalid
from autopilot.options import Settings
from autopilot.text import plural
from rest_tools.corrections import UNSET, set_letters, set_letters_where
from rest_tools.labels import Labelled, filter_in, labels_for
from rwx.verdict import LETTERS

PAGE_SIZE = 25


def review(request: HttpRequest, name: str) -> HttpResponse:
    service = find_service(name)
    # No letter is chosen at first, so only those that the owner has picked count as checked.
    picked = {
        key.removeprefix("letter-"): str(value)
        for key, value in request.POST.items()
        if key.startswith("letter-")
    }
    where = filter_in((request.POST if request.method == "POST" else request.GET).dict())
    if request.method == "POST" and not request.POST.keys() & {"page", "find"}:
        with flashing_errors(request):
            _save(request, name, picked, where)
        return redirect(request.get_full_path())
    everything = sorted(labels_for(name), key=_urgency)
    rows = [row for row in everything if row.fits(where)]
    sheet = Paginator(rows, PAGE_SIZE).get_page(request.POST.get("page", request.GET.get("page")))
    context = {
        "sheet": sheet,
        "rows": [(row, row.listed.summary, picked.pop(row.tool or "", "")) for row in sheet],
        "picked_elsewhere": list(picked.items()),
        "where": where,
        "together": sum(not row.needs_naming(where) for row in rows) if where else 0,
        "tags": sorted({tag for row in everything for tag in row.listed.tags}),
        "tighter": sum(row.tighter is not None for row in everything),
        "letters": LETTERS,
        "doubtful": sum(row.label.marker != "settled" and not row.label.confirmed for row in everything),
        "total": len(everything),
    }
    return page(request, "rest/letters.html", service_context(service) | context)


def _urgency(row: Labelled) -> str:
    """Keeps the order, but for putting first the doubtful reads, which would otherwise run unasked."""
    return "" if row.tighter else row.label.letter if row.is_doubtful else "z"


def _save(request: HttpRequest, name: str, picked: dict[str, str], where: Settings) -> None:
    together = request.POST.get("together")
    if together and picked:
        raise Invalid("Save or clear the letters that you picked, and then decide the rest together.")
    if together:
        action = set_letters_where(name, where, UNSET if together == UNSET else None, by=actor(request))
    elif picked:
        action = set_letters(name, picked, by=actor(request))
    else:
        raise Invalid("Pick a letter for each operation that you have checked.")
    report = carry_out(request, action, "Save these letters?", request.path, always_ask=bool(together))
    messages.success(request, f"Saved {plural(len(report['operations']), 'letter')}.")
    if left_out := len(report["left_out"]):
        messages.warning(request, f"Left out {plural(left_out, 'letter')} to check one by one.")
    for row in report["operations"]:
        if row["stopped"]:
            messages.error(request, row["stopped"])
