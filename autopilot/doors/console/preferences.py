"""Settings: a person's notifications, the node's name, and how long calls are kept."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from autopilot.doors.console.forms import Form, secret_field, text_field
from autopilot.doors.console.options import field_for
from autopilot.doors.console.pages import ask_to_confirm, flashing_errors, is_confirmed, page
from autopilot.doors.console.visitors import actor, for_everyone, visitor
from autopilot.errors import Conflict
from autopilot.invocations import links, notifications, retention
from autopilot.options import Option
from autopilot.people.node import node_card, rename_node
from autopilot.services.connection import NETWORK_OPTIONS
from autopilot.text import plural


class WebhookForm(Form):
    url = secret_field(
        "Webhook address",
        "A Slack-style or Discord webhook, or an ntfy topic. Only its host is shown again.",
        required=True,
    )
    format = forms.ChoiceField(
        choices=[
            ("", "By the host's name"),
            ("json", "JSON, as Slack takes it"),
            ("ntfy", "ntfy"),
            ("discord", "Discord"),
        ],
        required=False,
    )
    allow_private_network = field_for(NETWORK_OPTIONS[0])


class LinksForm(Form):
    up_to = forms.ChoiceField(
        label="Decision links",
        help_text=f"Each decides one request, within {links.LINK_MINUTES} minutes. {links.WARNING}",
        choices=[
            ("", "Off"),
            ("r", "For reads (r)"),
            ("w", "For reads and writes (r, w)"),
            ("x", "For all calls (r, w, x)"),
        ],
        required=False,
    )


class NameForm(Form):
    name = text_field("Name", "What contacts see on this node's card.", required=True)


def _days_field(period: Option) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": "For ever"})
    return forms.IntegerField(
        label=period.label, help_text=period.help, min_value=0, required=False, widget=widget
    )


class RetentionForm(Form):
    days = _days_field(retention.RETENTION)
    archive_days = _days_field(retention.ARCHIVE)


@for_everyone
@require_safe
def settings_page(request: HttpRequest) -> HttpResponse:
    return _page(request)


@for_everyone
@require_POST
def set_webhook(request: HttpRequest) -> HttpResponse:
    form = WebhookForm.of(request)
    if form.is_valid():
        with form.showing_errors("url"):
            hook = notifications.set_webhook(by=actor(request), **form.cleaned_data)
            messages.success(request, f"Notifications go to {hook.origin}.")
            return redirect("settings")
    return _page(request, webhook_form=form)


@for_everyone
@require_POST
def try_webhook(request: HttpRequest) -> HttpResponse:
    with flashing_errors(request):
        if (hook := notifications.webhook(visitor(request))) is None:
            raise Conflict("Notifications are off.")
        notifications.send_test(hook, visitor(request))
        messages.success(request, f"{hook.origin} took the test message.")
    return redirect("settings")


@for_everyone
@require_POST
def remove_webhook(request: HttpRequest) -> HttpResponse:
    notifications.remove_webhook(by=actor(request))
    messages.success(request, "Notifications are off.")
    return redirect("settings")


@for_everyone
@require_POST
def set_decision_links(request: HttpRequest) -> HttpResponse:
    form = LinksForm.of(request)
    if form.is_valid():
        up_to = form.cleaned_data["up_to"] or None
        if (up_to or "") > (links.links_up_to(visitor(request)) or "") and not is_confirmed(request):
            question = f"Send decision links for calls up to {up_to}?"
            return ask_to_confirm(
                request, question, [links.WARNING], button="Send them", back=reverse("settings")
            )
        with form.showing_errors("up_to"):
            notifications.set_decision_links(up_to, by=actor(request))
            messages.success(
                request, f"Calls up to {up_to} get a decision link." if up_to else "Decision links are off."
            )
            return redirect("settings")
    return _page(request, links_form=form)


@require_POST
def rename(request: HttpRequest) -> HttpResponse:
    form = NameForm.of(request)
    if form.is_valid():
        with form.showing_errors("name"):
            rename_node(form.cleaned_data["name"], by=actor(request))
            messages.success(request, "Saved the name.")
            return redirect("settings")
    return _page(request, name_form=form)


@require_POST
def set_retention(request: HttpRequest) -> HttpResponse:
    form = RetentionForm.of(request)
    if form.is_valid():
        days, archive_days = form.cleaned_data["days"], form.cleaned_data["archive_days"]
        if days is not None and not is_confirmed(request):
            question = f"Keep inputs and outputs {retention.in_words(days)}?"
            consequences = ["Those of older calls are erased now, and cannot be brought back."]
            if archive_days is not None:
                consequences.append(f"After {plural(archive_days, 'day')}, a call is only in the archive.")
            return ask_to_confirm(
                request, question, consequences, button="Erase older ones", back=reverse("settings")
            )
        with form.showing_errors("days"):
            retention.set_periods({"retention_days": days, "archive_days": archive_days}, by=actor(request))
            purged, archived = retention.purge()
            also = f" The archive took {plural(archived, 'call')}." if archived else ""
            messages.success(request, f"Saved. {plural(purged, 'call')} lost their input and output.{also}")
            return redirect("settings")
    return _page(request, retention_form=form)


def _page(request: HttpRequest, **mistaken: Form) -> HttpResponse:
    card, periods = node_card(), retention.periods()
    context = {
        "card": card,
        "webhook": notifications.webhook(visitor(request)),
        "failure": notifications.last_failure(visitor(request)),
        "links_form": LinksForm(initial={"up_to": links.links_up_to(visitor(request))}),
        "webhook_form": WebhookForm(),
        "name_form": NameForm(initial={"name": card.name}),
        "retention_form": RetentionForm(initial={"days": periods["retention_days"], **periods}),
    }
    return page(request, "console/settings.html", context | mistaken)
