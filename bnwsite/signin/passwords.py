"""People's passwords, and the limit on guessing them."""

import math
import time

from django.contrib.auth import hashers, password_validation
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from autopilot.errors import Invalid, TooMany, Unauthenticated
from autopilot.lookup import by_name
from autopilot.models import Identity
from autopilot.node_settings import get_setting, put_setting
from autopilot.people import audit
from autopilot.people.accounts import account_of, stored_account
from autopilot.people.actors import COMMAND_LINE, Actor
from autopilot.people.persons import first_owner, is_team, people, person_acting, setting_of
from autopilot.people.tokens import hash_token
from autopilot.store import write
from autopilot.text import plural

MAX_TRIES = 5
TRIES_SECONDS = 5 * 60
MAX_PASSWORD_LENGTH = 1024
_TRIES = "sign_in_tries"


def set_password(password: str, *, by: Actor = COMMAND_LINE) -> None:
    """The actor's own. Ends each of their console sessions."""
    person = person_acting(by)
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
        by.now()
        User.objects.filter(id=account_of(person).id).update(password=encoded)
        put_setting(setting_of(person, _TRIES), None)
        audit.record(by, "password.set", person)


def has_password(person: Identity) -> bool:
    account = stored_account(person).first()
    return account is not None and account.has_usable_password()


def check_password(name: str, password: str) -> Identity:
    """Tries are counted for each account, since a proxy hides who is guessing. No name means the owner."""
    person = by_name(people(), name) if name else first_owner()
    # An unknown name locks as a known one does, so that neither tells which it is. They share 256 counters.
    counter = setting_of(person, _TRIES) if person else f"{_TRIES}/{hash_token(name.lower())[:2]}"
    _recent_tries(counter)
    with write():  # Counted before the check, so that guesses sent together are counted too.
        put_setting(counter, [*_recent_tries(counter), time.time()])
        encoded = account_of(person).password if person else hashers.make_password(None)
    if not (hashers.check_password(password, encoded) and person):
        raise Unauthenticated("That name and password do not match." if name else "That is not the password.")
    with write():
        put_setting(counter, None)
    return person


def _recent_tries(counter: str) -> list[float]:
    """Raises TooMany if there is no room for another."""
    since = time.time() - TRIES_SECONDS
    tries: list[float] = [moment for moment in get_setting(counter, []) if moment > since]
    if len(tries) >= MAX_TRIES:
        minutes = math.ceil((tries[0] - since) / 60)
        raise TooMany(
            f"Too many wrong passwords. Try again in {plural(minutes, 'minute')}, or use a link from "
            + ("an owner." if is_team() else "`bnw node login`.")
        )
    return tries
