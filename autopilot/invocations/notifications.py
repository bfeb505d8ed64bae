"""Telling the owner that requests wait, through a webhook: never their input, and never once a call."""

import json
import logging
import time
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from autopilot.crypto.keys import decode_base64url, encode_base64url
from autopilot.crypto.sealing import Payload, seal, unseal
from autopilot.errors import BadAnswer, CallFailed, Invalid
from autopilot.home import node_url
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

FORMATS = ("json", "ntfy")
QUIET_SECONDS = 60
STRANGER_QUIET_SECONDS = 3600
_SETTING = "webhook"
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


def webhook() -> Webhook | None:
    sealed = get_setting(_SETTING)
    if sealed is None:
        return None
    return Webhook(**json.loads(unseal(decode_base64url(sealed), node_keys(), _SETTING).data))


def set_webhook(url: str, *, by: Actor, format: str = "", allow_private_network: bool = False) -> Webhook:
    """Without a format, a host with "ntfy" in its name gets ntfy's and any other gets JSON."""
    by.check_owner()
    url = url.strip()
    check_url(url, Reach(allow_private_network=allow_private_network))
    format = format or ("ntfy" if "ntfy" in (urlsplit(url).hostname or "") else "json")
    if format not in FORMATS:
        raise Invalid(f"The format must be one of {', '.join(FORMATS)}.")
    hook = Webhook(url, format, allow_private_network)
    sealed = seal(Payload(json.dumps(asdict(hook)).encode()), [node_keys().public], _SETTING)
    with write():
        put_setting(_SETTING, encode_base64url(sealed))
        audit.record(by, "notify.set", hook.origin, format=format)
    return hook


def remove_webhook(*, by: Actor) -> None:
    by.check_owner()
    with write():
        put_setting(_SETTING, None)
        audit.record(by, "notify.remove", "webhook")


def send_test(hook: Webhook) -> None:
    _post(
        hook, "This is a test. Your BNW node will write here when a request waits for you.", f"{node_url()}/"
    )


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
    try:
        _post(hook, *_message(news))
    except CallFailed as error:
        logger.warning("The notification did not arrive, and will be tried again: %s", error.message)
        with write():
            Invocation.objects.filter(id__in=[each.id for each in news[:500]]).update(notified=False)


def _is_due() -> bool:
    untold = waiting_for_owner().filter(notified=False)
    quiet_for = time.time() - get_setting("notified_at", 0)
    if quiet_for < STRANGER_QUIET_SECONDS:
        untold = untold.exclude(requester__role=Role.STRANGER)
    return quiet_for >= QUIET_SECONDS and untold.exists()


def _message(news: list[Invocation]) -> tuple[str, str]:
    # Names of tools and requesters hold no character that Slack or ntfy would read as markup or a mention.
    if len(news) == 1:
        [only] = news
        return f"{only.requester} asks to run {only.tool}.", f"{node_url()}/invocations/{only.id}/"
    return f"{plural(waiting_for_owner().count(), 'request')} wait for you.", f"{node_url()}/queue/"


def _post(hook: Webhook, text: str, link: str) -> None:
    if hook.format == "ntfy":
        headers = {"Content-Type": "text/plain; charset=utf-8", "Title": "BNW", "Click": link}
        body = f"{text} {link}".encode()
    else:
        headers = {"Content-Type": "application/json"}
        body = json.dumps({"text": f"BNW: {text} {link}"}).encode()
    reach = Reach(allow_private_network=hook.allow_private_network)
    answer = fetch("POST", hook.url, reach=reach, timeout=10, headers=headers, body=body, max_bytes=1 << 20)
    if not 200 <= answer.status < 300:
        raise BadAnswer(f"{hook.origin} answered {answer.status}.")
