"""Making a home ready for use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from filelock import FileLock

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Unavailable
from autopilot.home import KEYS_FILE, RESTORING_FILE, create_home, home_path, running_node, write_private
from autopilot.migrating import migrate_if_behind
from autopilot.models import Identity, Role
from autopilot.people.node import identity_from, node_keys, owner_token
from autopilot.people.tokens import hash_token
from autopilot.store import database_errors, write


def open_node() -> None:
    """Create or upgrade the home, its database and its keys. Safe to call from many processes at once."""
    check_home()
    set_up_node()


def check_home() -> None:
    if home_path(RESTORING_FILE).exists():
        raise Unavailable(
            "A restore of this node has not finished. If it was interrupted, run `bnw node restore` again.",
            code="restore_unfinished",
        )
    _check_database_is_the_nodes()


@contextmanager
def setting_up() -> Iterator[None]:
    """Meanwhile no other process opens this home, and no node or worker starts on it."""
    create_home()
    with database_errors(), FileLock(home_path("setup.lock")):
        yield


def set_up_node() -> None:
    with setting_up():
        migrate_if_behind()
        keyless = Identity.objects.filter(role=Role.OWNER, sealed_keys=b"")  # A further owner has their own.
        owner_id = keyless.values_list("id", flat=True).first()
        if owner_id is None:
            _create_owner()
        elif owner_id != node_keys().id:
            raise Unavailable(
                f"{home_path(KEYS_FILE)} does not hold the keys of this database's node ({owner_id}). "
                "Copy that file from the node's own home or from its backup.",
                code="wrong_keys",
            )


def _check_database_is_the_nodes() -> None:
    """A new database under old keys would be a node that has forgotten what it ran."""
    if (running := running_node()) and running.database != connection.display_name:
        raise Unavailable(
            f"The running node uses {running.database}, and this command would use "
            f"{connection.display_name}. Give both the same BNW_DATABASE_URL.",
            code="wrong_database",
        )
    has_keys = home_path(KEYS_FILE).exists()
    if has_keys and connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        raise Unavailable(
            f"{home_path()} has a node's keys, but no database. If that node uses PostgreSQL, set "
            "BNW_DATABASE_URL. If its database is lost, use `bnw node restore`, or another BNW_HOME.",
            code="wrong_database",
        )


def _create_owner() -> None:
    if not home_path(KEYS_FILE).exists():
        write_private(home_path(KEYS_FILE), Keys.generate().dump())
    with write():
        identity = identity_from(sign_card(node_keys(), "owner"), Role.OWNER, "owner")
        identity.token_hash = hash_token(owner_token())
        identity.save()
