"""The small pieces that the console's templates are written with."""

import json
from datetime import datetime
from functools import cache
from typing import Any

from django import template
from django.forms import BoundField
from django.utils.html import format_html
from django.utils.safestring import SafeString

from autopilot import text
from autopilot.access.rules.presenting import verdict_in_words
from autopilot.doors.console import markup
from autopilot.doors.console.icons import ICONS
from autopilot.invocations.fields import Field, with_input_lines
from autopilot.invocations.outcomes import awaited, outcome_in_words, outcome_of
from autopilot.invocations.presenting import when_to_retry
from autopilot.models import Capability, Invocation, Mode
from autopilot.people.identities import name_of

register = template.Library()
register.filter("verdict", verdict_in_words)
register.filter("code", markup.code)
register.filter("marked", markup.marked)
register.filter("awaited", awaited)
register.filter("when_to_retry", when_to_retry)
register.filter("with_input_lines", with_input_lines)
register.filter("name_of", name_of)
register.filter("json", json.dumps)
register.filter("plural", text.plural)

_LETTERS = {"r": "Reads", "w": "Writes", "x": "Cannot be undone"}
_AUDIENCES = {
    "grants": "By grant",
    "account": "My agents",
    "members": "Every person",
    "contacts": "Contacts",
    "anyone": "Anyone",
}
_TONES = {
    **dict.fromkeys(("provider", "authorization", "secret", "sign_in", "credential", "review"), "warn"),
    **dict.fromkeys(("slot", "elsewhere", "running"), "info"),
    **dict.fromkeys(("failed", "api_error"), "bad"),
    "completed": "good",
}


@register.filter
def prose(message: object) -> SafeString:
    return markup.prose(str(message))


@register.filter
def number(count: int) -> str:
    return f"{count:,}"


@register.filter
def meaning(letter: str) -> str:
    return _LETTERS.get(letter, "")


@register.filter
def audience(capability: Capability) -> str:
    return _AUDIENCES[capability.audience]


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{}"/></svg>', ICONS[name]
    )


@register.simple_tag
def letter(label: Any) -> SafeString:
    """Of a letter, or of a revision or label, which may be in doubt."""
    if isinstance(label, str):
        return _letter(label, False)
    return _letter(label.letter, label.marker == "loose" and not label.confirmed) if label else SafeString()


@cache
def _letter(name: str, in_doubt: bool) -> SafeString:
    words = f"{name}: {meaning(name).lower()}{', in doubt' if in_doubt else ''}"
    return format_html(
        '<span class="letter letter-{0}" role="img" aria-label="{1}" title="{1}">{0}{2}</span>',
        name,
        words,
        "?" if in_doubt else "",
    )


@register.simple_tag
def operation(key: str) -> SafeString:
    method, _, path = key.partition(" ")
    if not path.startswith("/"):
        return format_html('<span class="operation">{}</span>', key)
    return format_html('<span class="operation"><b>{}</b> {}</span>', method, path)


@register.simple_tag
def mode(capability: Capability) -> SafeString:
    name = capability.effective_mode
    return format_html(
        '<span class="pill {}">{}</span>', "info" if name == Mode.AUTO else "", name.capitalize()
    )


@register.simple_tag(takes_context=True)
def state(context: template.Context, invocation: Invocation) -> SafeString:
    outcome, words = outcome_of(invocation), outcome_in_words(invocation)
    if outcome == "provider" and context.get("is_team"):
        words = "Needs approval"  # It may be someone else's to give.
    return format_html('<span class="pill {}">{}</span>', _TONES.get(outcome, "plain"), words)


@register.simple_tag
def whose(twin: Invocation, invocation: Invocation) -> str:
    is_own = twin.requester_id == invocation.requester_id
    return "a request of its own" if is_own else f"a request of {name_of(twin.requester)}"


@register.filter
def has_hidden(fields: list[Field]) -> bool:
    return any(markup.has_hidden(f"{each.name} {each.json} {each.text}") for each in fields)


@register.filter
def alone(item: object) -> list[object]:
    return [item]


@register.simple_tag
def when(moment: datetime, style: str = "relative") -> SafeString:
    """In UTC, until the script has put it in the reader's time."""
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        style,
        f"{moment:%d %b %H:%M} UTC",
    )


@register.inclusion_tag("console/parts/field.html")
def field(bound: BoundField, css: str = "") -> dict[str, object]:
    return {"field": bound, "css": css}


@register.simple_tag(takes_context=True)
def current(context: template.Context, *prefixes: str) -> SafeString:
    """Marks the navigation's link to the part of the console that is shown."""
    return SafeString('aria-current="page"' if context["request"].path.startswith(prefixes) else "")


@register.simple_tag
def live() -> SafeString:
    """The attributes of the part of a page that renews itself when its `hx-get` has news."""
    return SafeString(
        'hx-trigger="tick from:body" hx-target="this" hx-select="#live" hx-ext="morph" hx-swap="morph" '
        'hx-sync="this:drop"'
    )


@register.simple_tag(takes_context=True)
def in_place(context: template.Context, form_id: str, action: str = "") -> SafeString:
    """A form's attributes for showing mistakes without leaving the page, so chosen files and secrets stay."""
    return format_html(
        'id="{0}" method="post" action="{1}" hx-post="{1}" hx-select="#{0}" hx-swap="outerHTML"',
        form_id,
        action or context["request"].get_full_path(),
    )
