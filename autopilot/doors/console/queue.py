"""The queue: each unfinished request with what it would send, to run or decline on the spot."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.db.models import Case, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThan
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from autopilot.doors.console.pages import is_current, no_news, page, version_of
from autopilot.doors.console.payloads import Excerpt, excerpt, input_text, request_text
from autopilot.invocations.presenting import SMALL_INPUT_BYTES
from autopilot.invocations.reading import queue
from autopilot.models import Invocation, WaitingFor

PAGE_SIZE = 20
_SHOWN_CHARACTERS = 1500
_SHOWN_LINES = 40


@dataclass(frozen=True)
class Card:
    invocation: Invocation
    input: Excerpt | None  # None if it is too large to open for a list.
    request: Excerpt | None

    @property
    def is_whole(self) -> bool:
        return bool(self.input) and not any(part.is_cut for part in (self.input, self.request) if part)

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
    is_small = LessThan(Length("sealed_input"), SMALL_INPUT_BYTES)
    rows = shown.defer("sealed_input").annotate(small_input=Case(When(is_small, then="sealed_input")))
    cards = [_card(invocation, vars(invocation)["small_input"]) for invocation in rows]
    return page(request, "console/queue.html", {"cards": cards, "sheet": sheet, "version": version})


def _card(invocation: Invocation, sealed_input: bytes | None) -> Card:
    if sealed_input is None:
        return Card(invocation, None, None)
    invocation.sealed_input = sealed_input
    sent = request_text(invocation)
    return Card(invocation, _short(input_text(invocation) or ""), _short(sent) if sent else None)


def _short(text: str) -> Excerpt:
    first_lines = "\n".join(text[:_SHOWN_CHARACTERS].split("\n")[:_SHOWN_LINES])
    return excerpt(text, len(first_lines))
