"""The queue: each unfinished request with what it would send, to run or decline on the spot."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from autopilot.console.pages import is_current, no_news, page, version_of
from autopilot.console.payloads import Excerpt, excerpt, input_text, request_text
from autopilot.invocations.reading import queue
from autopilot.models import Invocation, WaitingFor

PAGE_SIZE = 20
_SHOWN_CHARACTERS = 1500
_SHOWN_LINES = 40


@dataclass(frozen=True)
class Card:
    invocation: Invocation
    input: Excerpt
    request: Excerpt | None

    @property
    def is_whole(self) -> bool:
        return not (self.input.left_out or (self.request and self.request.left_out))

    @property
    def can_run(self) -> bool:
        return self.is_whole and self.invocation.waiting_for == WaitingFor.PROVIDER


@require_safe
def queue_page(request: HttpRequest) -> HttpResponse:
    standings = list(queue().values_list("id", "state", "waiting_for", "revision"))
    sheet = Paginator(standings, PAGE_SIZE).get_page(request.GET.get("page"))
    version = version_of(list(sheet), len(standings))
    if is_current(request, version):
        return no_news()
    shown = queue().filter(id__in=[each[0] for each in sheet]).select_related("requester", "revision")
    cards = [_card(invocation) for invocation in shown]
    return page(request, "console/queue.html", {"cards": cards, "sheet": sheet, "version": version})


def _card(invocation: Invocation) -> Card:
    sent = request_text(invocation)
    return Card(invocation, _short(input_text(invocation) or ""), _short(sent) if sent else None)


def _short(text: str) -> Excerpt:
    first_lines = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
    return excerpt(text, len(first_lines))
