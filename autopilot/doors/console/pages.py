"""Answering with a page: a plain one, one that keeps itself current, or a question."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from autopilot.doors.console.markup import spell_out_hidden
from autopilot.doors.console.visitors import visitor
from autopilot.errors import BnwError
from autopilot.invocations.notifications import waiting_for
from autopilot.people.node import node_keys
from autopilot.people.persons import is_team
from autopilot.services.own_credentials import any_per_person


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def bare_page(
    request: HttpRequest | None, template: str, context: Mapping[str, Any], *, status: int = 200
) -> HttpResponse:
    return HttpResponse(spell_out_hidden(render_to_string(template, context, request)), status=status)


def page(request: HttpRequest, template: str, context: Mapping[str, Any] | None = None) -> HttpResponse:
    """With the navigation. A form with mistakes makes the status 422."""
    shown = {"is_team": is_team(), "has_credentials": any_per_person, **(context or {})}
    if "waiting" not in shown:
        shown["waiting"] = waiting_for(visitor(request)).count()
    if is_htmx(request):
        shown["messages"] = ()  # Only a part of this page is used, so they stay for the next whole one.
    mistaken = any(isinstance(value, BaseForm) and value.errors for value in shown.values())
    return bare_page(request, template, shown, status=422 if mistaken else 200)


def version_of(*facts: object) -> str:
    """Names what a live page shows. The page sends it back with each poll."""
    return hashlib.sha256(repr((node_keys().id, facts)).encode()).hexdigest()[:24]


def is_current(request: HttpRequest, version: str) -> bool:
    return is_htmx(request) and request.GET.get("seen") == version


def no_news() -> HttpResponse:
    return HttpResponse(status=204)


def is_confirmed(request: HttpRequest) -> bool:
    return request.POST.get("confirmed") == "yes"


def ask_to_confirm(
    request: HttpRequest,
    question: str,
    consequences: Sequence[str],
    *,
    button: str,
    back: str,
    asked: object = None,
) -> HttpResponse:
    """Posts the same fields again, and so is not for a form that holds a secret."""
    fields = [(name, value) for name, values in request.POST.lists() for value in values if name != "plan"]
    context = {"question": question, "consequences": consequences, "button": button, "back": back}
    return page(request, "console/confirm.html", context | {"fields": fields, "asked": asked})


@contextmanager
def flashing_errors(request: HttpRequest) -> Iterator[None]:
    """For a button: the next page tells why it did nothing."""
    try:
        yield
    except BnwError as error:
        messages.error(request, error.message)


def download(data: bytes, name: str) -> HttpResponse:
    # Never under its own media type: a browser must not run what a caller or an API wrote.
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(data, content_type="application/octet-stream", headers=disposition)
