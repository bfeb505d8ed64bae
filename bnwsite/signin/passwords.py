"""The owner's password, and the limit on guessing it."""

import math
import time

from django.contrib.auth import hashers, password_validation
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from autopilot.errors import Invalid, TooMany, Unauthenticated
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.actors import COMMAND_LINE, Actor
from autopilot.store import write
from autopilot.text import plural
from bnwsite.signin.account import USERNAME, owner_account

MAX_TRIES = 5
TRIES_SECONDS = 5 * 60
MAX_PASSWORD_LENGTH = 1024
_TRIES = "sign_in_tries"


def set_password(password: str, *, by: Actor = COMMAND_LINE) -> None:
    """Ends every console session."""
    by.check_owner()
    if len(password) > MAX_PASSWORD_LENGTH or not password.isprintable():
        raise Invalid(
            f"A password is one line of up to {MAX_PASSWORD_LENGTH:,} characters.", code="bad_password"
        )
    try:
        password_validation.validate_password(password)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), code="bad_password") from None
    encoded = hashers.make_password(password)  # Slow by design, so not under the write lock.
    with write():
        User.objects.filter(id=owner_account().id).update(password=encoded)
        put_setting(_TRIES, None)
        audit.record(by, "password.set", "owner")


def has_password() -> bool:
    account = User.objects.filter(username=USERNAME).first()
    return account is not None and account.has_usable_password()


def check_password(password: str) -> None:
    """Tries are counted for the whole node: there is one password, and a proxy hides who is guessing."""
    _recent_tries()
    with write():  # Counted before the check, so that guesses sent together are counted too.
        put_setting(_TRIES, [*_recent_tries(), time.time()])
        encoded = owner_account().password
    if not hashers.check_password(password, encoded):
        raise Unauthenticated("That is not the password.")
    with write():
        put_setting(_TRIES, None)


def _recent_tries() -> list[float]:
    """Raises TooMany if there is no room for another."""
    since = time.time() - TRIES_SECONDS
    tries: list[float] = [moment for moment in get_setting(_TRIES, []) if moment > since]
    if len(tries) >= MAX_TRIES:
        minutes = math.ceil((tries[0] - since) / 60)
        raise TooMany(
            f"Too many wrong passwords. Try again in {plural(minutes, 'minute')}, or use a link from "
            "`bnw node login`."
        )
    return tries
