"""Telling each person what waits for them, by their webhook: never their input, and never once a call."""

import json
import logging
import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Q, TextField, Value
from django.db.models.functions import Concat, Replace
from django.utils import timezone

from autopilot.crypto.keys import decode_base64url, encode_base64url
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import BadAnswer, CallFailed, Forbidden, Invalid, NotSent
from autopilot.home import node_url
from autopilot.invocations import links
from autopilot.invocations.rights import decided_by, own_calls
from autopilot.models import PENDING, Identity, Invocation, Role, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.net import Reach, check_url, fetch, is_local, origin_of
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.node import node_keys
from autopilot.people.persons import first_owner, people, person_acting, setting_of
from autopilot.queries import compiled
from autopilot.store import write
from autopilot.text import plural

logger = logging.getLogger(__name__)

FORMATS = ("json", "ntfy", "discord")
QUIET_SECONDS = 60
STRANGER_QUIET_SECONDS = 3600
_SETTING, _FAILURE = "webhook", "webhook_failure"
_MOST_NAMED = 5
_NEEDS_OWNER = (WaitingFor.AUTHORIZATION, WaitingFor.SECRET, WaitingFor.SIGN_IN, WaitingFor.REVIEW)
_NEEDS_A_PERSON = (*_NEEDS_OWNER, WaitingFor.PROVIDER, WaitingFor.CREDENTIAL)
_any_for_a_person = compiled(
    lambda: Invocation.objects.filter(state__in=PENDING, waiting_for__in=_NEEDS_A_PERSON).values_list("id")[
        :1
    ]
)


@dataclass(frozen=True, repr=False)
class Webhook:
    url: str  # A secret: whoever has it can post there. Show `origin` instead.
    format: str
    allow_private_network: bool

    @property
    def origin(self) -> str:
        return str(origin_of(self.url))

    @property
    def is_internal(self) -> bool:
        return self.allow_private_network or is_local(self.url)


@dataclass(frozen=True)
class Failure:
    at: datetime
    message: str


def webhook(person: Identity | None = None) -> Webhook | None:
    name = setting_of(person or first_owner(), _SETTING)
    sealed = get_setting(name)
    if sealed is None:
        return None
    hook = Webhook(**json.loads(unseal(decode_base64url(sealed), node_keys(), name).data))
    # An earlier release chose JSON for Discord, which refuses it.
    is_discord = hook.format == "json" and _format_for(hook.url) == "discord"
    return replace(hook, format="discord") if is_discord else hook


def last_failure(person: Identity | None = None) -> Failure | None:
    """Of the last message, if it did not arrive."""
    stored = get_setting(setting_of(person or first_owner(), _FAILURE))
    return Failure(datetime.fromisoformat(stored["at"]), stored["message"]) if stored else None


def notifications_as_json(person: Identity | None = None) -> dict[str, Any] | None:
    if (hook := webhook(person)) is None:
        return None
    failure = get_setting(setting_of(person or first_owner(), _FAILURE))
    return {"origin": hook.origin, "format": hook.format, "failure": failure}


def set_webhook(
    url: str,
    *,
    by: Actor,
    format: str = "",
    allow_private_network: bool = False,
    person: Identity | None = None,
) -> Webhook:
    """Another address has other readers, so decision links must be switched on for it anew."""
    person, url = _whose(person, by), url.strip()
    check_url(url, Reach(allow_private_network=allow_private_network))
    format = format or _format_for(url)
    if format not in FORMATS:
        raise Invalid(f"The format must be one of {', '.join(FORMATS)}.")
    hook, name = Webhook(url, format, allow_private_network), setting_of(person, _SETTING)
    if hook.is_internal and not by.is_owner:
        raise Forbidden("Only an owner can send notifications to the node's own computer or network.")
    sealed = seal(Payload(json.dumps(asdict(hook)).encode()), [node_keys().public], name)
    with write():
        if (before := webhook(person)) and before.url != url:
            links.set_links(None, person, by=by)
        put_setting(name, encode_base64url(sealed))
        put_setting(setting_of(person, _FAILURE), None)
        audit.record(by, "notify.set", hook.origin, format=format, **links.whose(person))
    return hook


def remove_webhook(*, by: Actor, person: Identity | None = None) -> None:
    person = _whose(person, by)
    with write():
        put_setting(setting_of(person, _SETTING), None)
        put_setting(setting_of(person, _FAILURE), None)
        links.set_links(None, person, by=by)
        audit.record(by, "notify.remove", "webhook", **links.whose(person))


def set_decision_links(up_to: str | None, *, by: Actor, person: Identity | None = None) -> None:
    person = _whose(person, by)
    with write():
        if up_to and webhook(person) is None:
            raise Invalid("Decision links come in notifications. Say first where those go.")
        links.set_links(up_to, person, by=by)


def send_test(hook: Webhook, person: Identity | None = None) -> None:
    text = "This is a test. Your BNW node will write here when a request waits for you."
    _post(hook, [(text, f"{node_url()}/")], person or first_owner())


def waiting_for(person: Identity) -> InvocationQuerySet:
    """Requests that will not move until someone acts, and on which this person can."""
    own = own_calls(person)
    theirs = Q(waiting_for=WaitingFor.PROVIDER) & decided_by(person) & ~(own & Q(other_approver=True))
    theirs |= own & Q(waiting_for=WaitingFor.CREDENTIAL)
    if person.is_owner:
        theirs |= Q(waiting_for__in=_NEEDS_OWNER)
    return Invocation.objects.incoming().filter(theirs, state__in=PENDING)


def notify_people() -> None:
    """One message each for all that have come to wait since their last, unless that was only just now."""
    for person in people() if _any_for_a_person() else ():
        if (hook := webhook(person)) and _is_due(person):
            _notify(person, hook)


def _notify(person: Identity, hook: Webhook) -> None:
    mark = Value(f" {person.id}")
    # Marked before the message goes, so that of several web processes only one sends it.
    with write():
        if not _is_due(person):
            return
        news = list(_untold(person).for_listing().order_by("created_at"))
        _untold(person).update(notified_people=Concat("notified_people", mark, output_field=TextField()))
        put_setting(setting_of(person, "notified_at"), time.time())
        lines = _message(news, person)
    try:
        _post(hook, lines, person)
    except (CallFailed, Invalid) as error:
        logger.warning("The notification did not arrive, and will be tried again: %s", error.message)
        with write():
            again = Invocation.objects.filter(id__in=[each.id for each in news[:500]])
            again.update(notified_people=Replace("notified_people", mark, output_field=TextField()))


def _whose(person: Identity | None, by: Actor) -> Identity:
    person = person or person_acting(by)
    by.check_is(person.id)
    return person


def _untold(person: Identity) -> InvocationQuerySet:
    return waiting_for(person).exclude(notified_people__contains=person.id)


def _is_due(person: Identity) -> bool:
    # Either way, since the clock may have been ahead.
    untold, quiet_for = _untold(person), abs(time.time() - get_setting(setting_of(person, "notified_at"), 0))
    if quiet_for < STRANGER_QUIET_SECONDS:
        untold = untold.exclude(requester__role=Role.STRANGER)
    return quiet_for >= QUIET_SECONDS and untold.exists()


def _format_for(url: str) -> str:
    parts = urlsplit(url)
    domain = (parts.hostname or "").split(".")[-2:]
    if domain in (["discord", "com"], ["discordapp", "com"]) and not parts.path.endswith("/slack"):
        return "discord"
    return "ntfy" if "ntfy" in (parts.hostname or "") else "json"


def _message(news: list[Invocation], person: Identity) -> list[tuple[str, str]]:
    """Lines, each with its link. A tap on the notification opens the first."""
    # Names of tools and requesters hold no character that Slack or ntfy would read as markup or a mention.
    named = [
        (
            f"{each.requester} asks to run {each.tool}.",
            links.new_link(each, person) or f"{node_url()}/invocations/{each.id}/",
        )
        for each in sorted(news, key=lambda each: each.from_stranger)[:_MOST_NAMED]
    ]
    if len(news) == 1:
        return named
    return [
        (f"{plural(waiting_for(person).count(), 'request')} wait for you.", f"{node_url()}/queue/"),
        *named,
    ]


def _post(hook: Webhook, lines: list[tuple[str, str]], person: Identity) -> None:
    text = "\n".join(f"{words} {link}" for words, link in lines)
    if hook.format == "ntfy":
        headers = {"Content-Type": "text/plain; charset=utf-8", "Title": "BNW", "Click": lines[0][1]}
        body = text.encode()
    else:
        headers = {"Content-Type": "application/json"}
        # A name may hold "@everyone".
        discord = {"content": f"BNW: {text}", "allowed_mentions": {"parse": []}}
        body = json.dumps(discord if hook.format == "discord" else {"text": f"BNW: {text}"}).encode()
    reach = Reach(allow_private_network=hook.allow_private_network)
    try:
        answer = fetch(
            "POST", hook.url, reach=reach, timeout=10, headers=headers, body=body, max_bytes=1 << 20
        )
        if not 200 <= answer.status < 300:
            raise BadAnswer(f"{hook.origin} answered {answer.status}.")
    except (CallFailed, Invalid) as error:
        # The cause would tell a member what a name resolves to on the node's network.
        if isinstance(error, NotSent) and not person.is_owner:
            error = NotSent(f"{hook.origin} could not be reached.")
        failure = {"at": timezone.now().isoformat(timespec="seconds"), "message": error.message}
        with write():
            put_setting(setting_of(person, _FAILURE), failure)
        raise error from None
    if last_failure(person):
        with write():
            put_setting(setting_of(person, _FAILURE), None)
