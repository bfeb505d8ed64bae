"""Reviewing an API's letters, the doubtful ones first."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from autopilot.access.selection import find_service, tools_of
from autopilot.doors.console.pages import flashing_errors, page
from autopilot.doors.console.plans import carry_out
from autopilot.doors.console.services import service_context
from autopilot.errors import Invalid
from autopilot.people.actors import CONSOLE
from autopilot.text import plural
from rest_tools.labels import Labelled, labels_for, set_letters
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
    if request.method == "POST" and not request.POST.keys() & {"page", "find"}:
        with flashing_errors(request):
            _save(request, name, picked)
        return redirect(request.get_full_path())
    search = request.POST.get("search", request.GET.get("search", ""))
    everything = sorted(labels_for(name), key=_urgency)
    words = search.lower().split()
    rows = [row for row in everything if all(word in f"{row.tool} {row.operation}".lower() for word in words)]
    sheet = Paginator(rows, PAGE_SIZE).get_page(request.POST.get("page", request.GET.get("page")))
    summaries = {tool.tool: tool.revision.summary for tool in tools_of(name)}
    context = {
        "sheet": sheet,
        "rows": [(row, summaries.get(row.tool or ""), picked.pop(row.tool or "", "")) for row in sheet],
        "picked_elsewhere": list(picked.items()),
        "search": search,
        "letters": LETTERS,
        "doubtful": sum(row.label.marker != "settled" and not row.label.confirmed for row in everything),
        "total": len(everything),
    }
    return page(request, "rest/letters.html", service_context(service) | context)


def _urgency(row: Labelled) -> str:
    """Keeps the order, but for putting first the doubtful reads, which would otherwise run unasked."""
    return row.label.letter if row.label.marker == "loose" and not row.label.confirmed else "z"


def _save(request: HttpRequest, name: str, picked: dict[str, str]) -> None:
    if not picked:
        raise Invalid("Pick a letter for each operation that you have checked.")
    rows = carry_out(request, set_letters(name, picked, by=CONSOLE), "Save these letters?", request.path)[
        "operations"
    ]
    messages.success(request, f"Saved {plural(len(rows), 'letter')}.")
    for row in rows:
        if row["stopped"]:
            messages.error(request, row["stopped"])
