"""Setting and removing secrets."""

from autopilot.errors import NotFound
from autopilot.home import SECRETS_FILE
from autopilot.people.actors import Actor
from autopilot.services.secrets import (
    check_secret_name,
    checked_secret,
    is_sendable,
    missing_secrets,
    stored_secret_names,
)
from autopilot.setup.plans import Action
from autopilot.text import suggestion


def set_secret(name: str, value: str, *, by: Actor) -> Action:
    value = checked_secret(name, value)
    # Not refused: a certificate or a program's secret may have several lines.
    warning = f"{name} holds a line break or an invisible character, so it cannot be sent as a key."
    needs = {} if is_sendable(value) else {"needs": [warning]}
    return Action(by, lambda: {"name": name, "set": True, **needs}, {name: value})


def remove_secret(name: str, *, by: Actor) -> Action:
    check_secret_name(name)
    if name not in (stored := stored_secret_names()):
        raise NotFound(f"{SECRETS_FILE} has no secret {name}.{suggestion(name, stored)}")
    return Action(by, lambda: {"name": name, "set": not missing_secrets([name])}, {name: ""})
