"""An invocation's page, and the three answers to it."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from autopilot import calls
from autopilot.access.backend import JSON, Output, readiness_of
from autopilot.access.contract import BINARY, TEXT, check_upload_size, output_from_file
from autopilot.crypto import envelopes
from autopilot.crypto.receipts import verify_receipt
from autopilot.current import read_current, readers_of
from autopilot.doors.console import payloads
from autopilot.doors.console.forms import Cards, Form, Lines, code_field, file_field
from autopilot.doors.console.health import trouble_with
from autopilot.doors.console.pages import download, flashing_errors, is_current, no_news, page, version_of
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.doors.downloads import file_response
from autopilot.errors import BadEvidence, BnwError, Conflict, Forbidden, Invalid, NotFound
from autopilot.invocations import decisions
from autopilot.invocations.files import described_file, has_file
from autopilot.invocations.groups import groups
from autopilot.invocations.outcomes import outcome_in_words
from autopilot.invocations.payloads import error_of, input_of, unseal_answer, unseal_input
from autopilot.invocations.presenting import advice_on
from autopilot.invocations.reading import find_invocation, repeated_by
from autopilot.invocations.receipts import receipt_of
from autopilot.invocations.results import MAX_REASON_LENGTH
from autopilot.invocations.rights import may_answer, may_decide, needs_another
from autopilot.models import AuditEntry, Identity, Invocation, State, WaitingFor
from autopilot.people.persons import person_id_of

_DECISIONS = {"approve": "Approved", "decline": "Declined", "cancel": "Cancelled"}
_SUFFIXES = {JSON: "json", TEXT: "txt"}


class AnswerForm(Form):
    answer = Cards(
        {"typed": ("Type it", ""), "file": ("Upload a file", ""), "failure": ("Report a failure", "")},
        initial="typed",
    )
    text = code_field("Output", rows=8, strip=False)
    text_type = forms.ChoiceField(
        label="Send it as", choices=[(TEXT, "Text"), (JSON, "JSON")], required=False
    )
    file = file_field("File", "Up to 16 MiB. For more, use `bnw invoke prepare-output`.")
    file_type = forms.ChoiceField(
        label="Send it as",
        choices=[("", "What its name says"), (JSON, "JSON"), (TEXT, "Text"), (BINARY, "A binary file")],
        required=False,
    )
    reason = Lines(
        help_text="The requester is told this.",
        widget=forms.Textarea({"rows": 3}),
        max_length=MAX_REASON_LENGTH,
        required=False,
    )

    def output(self) -> Output:
        given = self.cleaned_data
        if given["answer"] == "typed":
            if not given["text"]:
                raise Invalid("Type the output.")
            return Output(given["text"].encode(), given["text_type"] or TEXT)
        if given["file"] is None:
            raise Invalid("Choose a file.")
        check_upload_size(given["file"].size)
        return output_from_file(given["file"].name, given["file"].read(), given["file_type"])


@for_everyone
@require_safe
def invocation_page(request: HttpRequest, id: str) -> HttpResponse:
    invocation = find_invocation(id, visitor(request))
    version = version_of(
        invocation.state, invocation.waiting_for, invocation.revision_id, invocation.other_approver
    )
    if is_current(request, version):
        return no_news()
    revision = invocation.revision
    shown_before = request.GET.get("revision")
    context = request_facts(invocation, visitor(request)) | {
        "version": version,
        "was_revised": revision and shown_before and shown_before != str(revision.number),
        "timeline": _timeline(invocation),
        "next": _next_after(invocation, visitor(request)),
    }
    if invocation.capability and invocation.is_pending:
        context["readers"] = readers_of([invocation.capability])
    if invocation.is_finished:
        context |= _outcome(invocation, visitor(request))
    elif invocation.waiting_for == WaitingFor.CREDENTIAL:
        context["whose_credential"] = Identity.objects.filter(id=person_id_of(invocation.requester)).first()
    elif (
        invocation.state == State.WAITING and invocation.capability and revision and visitor(request).is_owner
    ):
        context["trouble"] = trouble_with(invocation.capability, readiness_of(revision))
    return page(request, "console/invocation.html", context)


@for_everyone
@require_POST
def run(request: HttpRequest, id: str) -> HttpResponse:
    invocation = find_invocation(id, visitor(request))
    with flashing_errors(request):
        shown = request.POST.get("revision", "")
        if not (shown.isdecimal() and len(shown) < 10):
            raise Invalid("Read the request on this page before you run it.")
        decisions.approve(invocation, by=actor(request), revision=int(shown))
    return redirect("invocation", invocation.id)


@for_everyone
@require_POST
def decline(request: HttpRequest, id: str) -> HttpResponse:
    invocation = find_invocation(id, visitor(request))
    with flashing_errors(request):
        decisions.decline(invocation, request.POST.get("reason", ""), by=actor(request))
    return redirect("invocation", invocation.id)


@for_everyone
@require_POST
def cancel(request: HttpRequest, id: str) -> HttpResponse:
    invocation = find_invocation(id, visitor(request))
    with flashing_errors(request):
        calls.cancel(invocation, by=actor(request))
    return redirect("invocation", invocation.id)


@require_POST
def show_current(request: HttpRequest, id: str) -> HttpResponse:
    invocation = find_invocation(id, visitor(request))
    context: dict[str, Any]
    try:
        current = read_current(invocation, by=actor(request))
        context = {
            "current": current,
            "thing": payloads.json_excerpt(current.thing),
            "error": error_of(current.read),
        }
    except Conflict as refusal:
        context = {"refusal": refusal.message}
    return page(request, "console/current.html", context | {"invocation": invocation})


@for_everyone
def respond(request: HttpRequest, id: str) -> HttpResponse:
    invocation, form = find_invocation(id, visitor(request)), AnswerForm.of(request)
    if not may_answer(visitor(request), invocation):
        raise Forbidden("This call is not yours to answer by hand.")
    if not form.is_bound and (invocation.provider_id or not invocation.is_pending):
        return redirect("invocation", invocation.id)
    if form.is_valid():
        with form.showing_errors():
            if form.cleaned_data["answer"] == "failure":
                decisions.report_failure(invocation, form.cleaned_data["reason"], by=actor(request))
            else:
                decisions.respond(invocation, form.output(), by=actor(request))
            return redirect("invocation", invocation.id)
    return page(request, "console/respond.html", request_facts(invocation, visitor(request)) | {"form": form})


@for_everyone
@require_safe
def part(request: HttpRequest, id: str, name: str) -> HttpResponseBase:
    invocation = find_invocation(id, visitor(request))
    if name == "file":
        return file_response(request, invocation, BINARY)
    stem = f"{name}-{invocation.id[:8]}"
    if name == "receipt":
        with_payloads = request.GET.get("payloads") != "no" and not invocation.purged
        receipt = receipt_of(invocation, with_payloads=with_payloads, viewer=visitor(request))
        suffix = "" if with_payloads else "-without-contents"
        return download(json.dumps(receipt, indent=2).encode(), f"{stem}{suffix}.json")
    if invocation.purged or (name == "input" and not invocation.has_input):
        raise Conflict("That was purged, or was too large to keep once refused.")
    if name == "input":
        return download(unseal_input(invocation).data, f"{stem}.json")
    if name != "output" or invocation.state != State.COMPLETED:
        raise NotFound("This call has no such part.")
    return download(unseal_answer(invocation).data, f"{stem}.{_SUFFIXES.get(invocation.media_type, 'bin')}")


def request_facts(invocation: Invocation, viewer: Identity) -> dict[str, Any]:
    decides = may_decide(viewer, invocation)
    sent = payloads.request_text(invocation) if decides else None
    return {
        "decides": decides,
        "needs_another": needs_another(viewer, invocation),
        "invocation": invocation,
        "repeats": repeated_by(invocation, viewer) if invocation.is_pending else None,
        "input": payloads.json_excerpt(input_of(invocation)) if invocation.has_input else None,
        "sent": sent and payloads.excerpt(sent),
    }


def _next_after(invocation: Invocation, viewer: Identity) -> str | None:
    """In the queue's order, and round again from its start."""
    places = [each for group in groups(kept=[invocation.id], viewer=viewer) for each in group.places]
    here = next((index for index, each in enumerate(places) if each.id == invocation.id), -1)
    ahead = places[here + 1 :] + places[: max(here, 0)]
    return next((each.id for each in ahead if each.waiting_for == WaitingFor.PROVIDER), None)


def _outcome(invocation: Invocation, viewer: Identity) -> dict[str, Any]:
    outcome: dict[str, Any] = {
        "output": payloads.output_excerpt(invocation),
        "error": error_of(invocation),
        "no_reason": decisions.NO_REASON,
        "advice": advice_on(invocation) if viewer.is_owner else None,
        "by_hand": envelopes.peek(invocation.result, "result").get("by_hand"),
    }
    with suppress(BadEvidence):  # Another node may describe it wrongly.
        outcome["file"] = described_file(invocation) if has_file(invocation) else None
    try:
        outcome["chain"] = verify_receipt(receipt_of(invocation, with_payloads=False, viewer=viewer))
    except BnwError as error:
        outcome["no_receipt"] = error.message
    return outcome


def _timeline(invocation: Invocation) -> list[tuple[datetime, str]]:
    # The invocation keeps only its last decision. The audit trail has them all.
    decided = AuditEntry.objects.filter(subject=invocation.id, action__startswith="invocation.").order_by(
        "id"
    )
    events = [
        (invocation.created_at, f"Asked by {invocation.requester}"),
        *(
            (each.at, f"{_DECISIONS.get(each.action.partition('.')[2], 'Answered')} by {each.actor}")
            for each in (decided if invocation.decided_at else ())
        ),
        (invocation.started_at, "Started" if invocation.approved_revision else "Started by the autopilot"),
        (invocation.finished_at, f"{outcome_in_words(invocation)}, and signed"),
    ]
    return [(moment, words) for moment, words in events if moment]
