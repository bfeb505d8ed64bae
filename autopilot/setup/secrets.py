"""Setting and removing secrets."""

from autopilot.errors import NotFound
from autopilot.home import SECRETS_FILE
from autopilot.people.actors import Actor
from autopilot.services.secrets import check_secret_name, checked_secret, missing_secrets, stored_secret_names
from autopilot.setup.plans import Action
from autopilot.text import suggestion


def set_secret(name: str, value: str, *, by: Actor) -> Action:
    return Action(by, lambda: {"name": name, "set": True}, {name: checked_secret(name, value)})


def remove_secret(name: str, *, by: Actor) -> Action:
    check_secret_name(name)
    if name not in (stored := stored_secret_names()):
        raise NotFound(f"{SECRETS_FILE} has no secret {name}.{suggestion(name, stored)}")
    return Action(by, lambda: {"name": name, "set": not missing_secrets([name])}, {name: ""})
