"""Making a home ready for use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from filelock import FileLock

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Conflict, Unavailable
from autopilot.home import KEYS_FILE, RESTORING_FILE, create_home, home_path, running_node, write_private
from autopilot.invocations.restoring import is_older_copy, settle_restore
from autopilot.migrating import check_nothing_runs, migrate_if_behind
from autopilot.models import Identity, Role
from autopilot.people.actors import Actor
from autopilot.people.node import identity_from, node_keys, owner_token
from autopilot.people.tokens import hash_token
from autopilot.store import database_errors, write

_FIRST_START_FILE = "first-start"  # There while the keys are new, and the database may not know them yet.
_WAYS_OUT = (
    "Check BNW_DATABASE_URL. If the database is lost, use `bnw node restore`. `bnw node adopt` goes on with "
    "this one, although a repeated request may then run again."
)


def open_node() -> None:
    """Create or upgrade the home, its database and its keys. Safe to call from many processes at once."""
    check_home()
    set_up_node()


def check_home() -> None:
    check_no_restore()
    if (running := running_node()) and running.database != connection.display_name:
        raise Unavailable(
            f"The running node uses {running.database}, and this command would use "
            f"{connection.display_name}. Give both the same BNW_DATABASE_URL.",
            code="wrong_database",
        )
    if home_path(KEYS_FILE).exists() and not home_path(_FIRST_START_FILE).exists():
        with database_errors():
            check_database_is_the_nodes()


def check_no_restore() -> None:
    if home_path(RESTORING_FILE).exists():
        raise Unavailable(
            "A restore of this node has not finished. If it was interrupted, run `bnw node restore` again.",
            code="restore_unfinished",
        )


@contextmanager
def setting_up() -> Iterator[None]:
    """Meanwhile no other process opens this home, and no node or worker starts on it."""
    create_home()
    with database_errors(), FileLock(home_path("setup.lock")):
        yield


def set_up_node() -> None:
    with setting_up():
        migrate_if_behind()
        _check_keys_are_of(_stored_node_id() or _create_owner())
        if home_path(_FIRST_START_FILE).exists():
            home_path(_FIRST_START_FILE).unlink()


def adopt_database(*, by: Actor) -> int:
    """Go on with an empty database or an older copy, as after a restore. Returns how many requests ended."""
    by.check_owner()
    try:
        open_node()
    except Unavailable as error:
        if error.code != "wrong_database":
            raise
    else:
        raise Conflict("This database is the node's own and is up to date, so there is nothing to adopt.")
    check_nothing_runs("This would change the database")
    set_up_node()
    return settle_restore((), by=by, source="the database that was in place")


def check_database_is_the_nodes() -> None:
    """Before any migration. Under old keys, another database is a node that has forgotten what it ran."""
    is_missing = connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists()
    if is_missing or (owner_id := _stored_node_id()) is None:
        problem = "there is no database" if is_missing else "the database is empty"
    else:
        _check_keys_are_of(owner_id)
        if not is_older_copy():
            return
        problem = "the database is an older copy of the one that it last used"
    raise Unavailable(f"{home_path()} has a node's keys, but {problem}. {_WAYS_OUT}", code="wrong_database")


def _stored_node_id() -> str | None:
    if Identity._meta.db_table not in connection.introspection.table_names():
        return None
    keyless = Identity.objects.filter(role=Role.OWNER, sealed_keys=b"")  # A further owner has their own.
    return keyless.values_list("id", flat=True).first()


def _check_keys_are_of(owner_id: str) -> None:
    if owner_id != node_keys().id:
        raise Unavailable(
            f"{home_path(KEYS_FILE)} does not hold the keys of this database's node ({owner_id}). Check "
            "BNW_DATABASE_URL, or copy that file from the node's own home or from its backup.",
            code="wrong_keys",
        )


def _create_owner() -> str:
    if not home_path(KEYS_FILE).exists():
        write_private(home_path(_FIRST_START_FILE), b"")
        write_private(home_path(KEYS_FILE), Keys.generate().dump())
    with write():
        identity = identity_from(sign_card(node_keys(), "owner"), Role.OWNER, "owner")
        identity.token_hash = hash_token(owner_token())
        identity.save()
    return identity.id
