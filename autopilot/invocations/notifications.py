"""Telling the owner that requests wait, through a webhook: never their input, and never once a call."""

import json
import logging
import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django.utils import timezone

from autopilot.crypto.keys import decode_base64url, encode_base64url
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import BadAnswer, CallFailed, Invalid
from autopilot.home import node_url
from autopilot.invocations import links
from autopilot.models import PENDING, Invocation, Role, WaitingFor
from autopilot.models.invocations import InvocationQuerySet
from autopilot.net import Reach, check_url, fetch, origin_of
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.node import node_keys
from autopilot.store import write
from autopilot.text import plural

logger = logging.getLogger(__name__)

FORMATS = ("json", "ntfy", "discord")
QUIET_SECONDS = 60
STRANGER_QUIET_SECONDS = 3600
_SETTING, _FAILURE = "webhook", "webhook_failure"
_MOST_NAMED = 5
_NEEDS_OWNER = (
    WaitingFor.PROVIDER,
    WaitingFor.AUTHORIZATION,
    WaitingFor.SECRET,
    WaitingFor.SIGN_IN,
    WaitingFor.REVIEW,
)


@dataclass(frozen=True, repr=False)
class Webhook:
    url: str  # A secret: whoever has it can post there. Show `origin` instead.
    format: str
    allow_private_network: bool

    @property
    def origin(self) -> str:
        return str(origin_of(self.url))


@dataclass(frozen=True)
class Failure:
    at: datetime
    message: str


def webhook() -> Webhook | None:
    sealed = get_setting(_SETTING)
    if sealed is None:
        return None
    hook = Webhook(**json.loads(unseal(decode_base64url(sealed), node_keys(), _SETTING).data))
    # An earlier release chose JSON for Discord, which refuses it.
    is_discord = hook.format == "json" and _format_for(hook.url) == "discord"
    return replace(hook, format="discord") if is_discord else hook


def last_failure() -> Failure | None:
    """Of the last message, if it did not arrive."""
    stored = get_setting(_FAILURE)
    return Failure(datetime.fromisoformat(stored["at"]), stored["message"]) if stored else None


def notifications_as_json() -> dict[str, Any] | None:
    if (hook := webhook()) is None:
        return None
    return {"origin": hook.origin, "format": hook.format, "failure": get_setting(_FAILURE)}


def set_webhook(url: str, *, by: Actor, format: str = "", allow_private_network: bool = False) -> Webhook:
    """Another address has other readers, so decision links must be switched on for it anew."""
    by.check_owner()
    url = url.strip()
    check_url(url, Reach(allow_private_network=allow_private_network))
    format = format or _format_for(url)
    if format not in FORMATS:
        raise Invalid(f"The format must be one of {', '.join(FORMATS)}.")
    hook = Webhook(url, format, allow_private_network)
    sealed = seal(Payload(json.dumps(asdict(hook)).encode()), [node_keys().public], _SETTING)
    with write():
        if (before := webhook()) and before.url != url:
            links.set_links(None, by=by)
        put_setting(_SETTING, encode_base64url(sealed))
        put_setting(_FAILURE, None)
        audit.record(by, "notify.set", hook.origin, format=format)
    return hook


def remove_webhook(*, by: Actor) -> None:
    by.check_owner()
    with write():
        put_setting(_SETTING, None)
        put_setting(_FAILURE, None)
        links.set_links(None, by=by)
        audit.record(by, "notify.remove", "webhook")


def set_decision_links(up_to: str | None, *, by: Actor) -> None:
    by.check_owner()
    with write():
        if up_to and webhook() is None:
            raise Invalid("Decision links come in notifications. Say first where those go.")
        links.set_links(up_to, by=by)


def send_test(hook: Webhook) -> None:
    text = "This is a test. Your BNW node will write here when a request waits for you."
    _post(hook, [(text, f"{node_url()}/")])


def waiting_for_owner() -> InvocationQuerySet:
    """Requests that will not move until the owner acts."""
    return Invocation.objects.incoming().filter(state__in=PENDING, waiting_for__in=_NEEDS_OWNER)


def notify_owner() -> None:
    """One message for all that have come to wait since the last, unless that was only just now."""
    if (hook := webhook()) is None or not _is_due():
        return
    # Marked before the message goes, so that of several web processes only one sends it.
    with write():
        if not _is_due():
            return
        news = list(waiting_for_owner().filter(notified=False).for_listing().order_by("created_at"))
        waiting_for_owner().update(notified=True)
        put_setting("notified_at", time.time())
        lines = _message(news)
    try:
        _post(hook, lines)
    except (CallFailed, Invalid) as error:
        logger.warning("The notification did not arrive, and will be tried again: %s", error.message)
        with write():
            Invocation.objects.filter(id__in=[each.id for each in news[:500]]).update(notified=False)


def _is_due() -> bool:
    untold = waiting_for_owner().filter(notified=False)
    quiet_for = abs(time.time() - get_setting("notified_at", 0))  # The clock may have been ahead.
    if quiet_for < STRANGER_QUIET_SECONDS:
        untold = untold.exclude(requester__role=Role.STRANGER)
    return quiet_for >= QUIET_SECONDS and untold.exists()


def _format_for(url: str) -> str:
    parts = urlsplit(url)
    domain = (parts.hostname or "").split(".")[-2:]
    if domain in (["discord", "com"], ["discordapp", "com"]) and not parts.path.endswith("/slack"):
        return "discord"
    return "ntfy" if "ntfy" in (parts.hostname or "") else "json"


def _message(news: list[Invocation]) -> list[tuple[str, str]]:
    """Lines, each with its link. A tap on the notification opens the first."""
    # Names of tools and requesters hold no character that Slack or ntfy would read as markup or a mention.
    named = [
        (
            f"{each.requester} asks to run {each.tool}.",
            links.new_link(each) or f"{node_url()}/invocations/{each.id}/",
        )
        for each in sorted(news, key=lambda each: each.from_stranger)[:_MOST_NAMED]
    ]
    if len(news) == 1:
        return named
    return [
        (f"{plural(waiting_for_owner().count(), 'request')} wait for you.", f"{node_url()}/queue/"),
        *named,
    ]


def _post(hook: Webhook, lines: list[tuple[str, str]]) -> None:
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
        with write():
            put_setting(
                _FAILURE, {"at": timezone.now().isoformat(timespec="seconds"), "message": error.message}
            )
        raise
    if last_failure():
        with write():
            put_setting(_FAILURE, None)
