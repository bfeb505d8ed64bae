"""The node's own identity, and making a home ready for use."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from autopilot.access import audit
from autopilot.access.lookup import check_name
from autopilot.access.node_settings import get_setting, put_setting
from autopilot.access.tokens import hash_token, token_from
from autopilot.crypto.cards import Card, sign_card
from autopilot.crypto.keys import Keys
from autopilot.errors import Unavailable
from autopilot.home import KEYS_FILE, RESTORING_FILE, create_home, home_path, node_url, write_private
from autopilot.models import Identity, Role
from autopilot.store import database_errors, sole_writer, write


def open_node() -> None:
    """Create or upgrade the home, its database and its keys. Safe to call from many processes at once."""
    if home_path(RESTORING_FILE).exists():
        raise Unavailable(
            "A restore of this node has not finished. If it was interrupted, run `bnw node restore` again.",
            code="restore_unfinished",
        )
    set_up_node()


def set_up_node() -> None:
    create_home()
    with database_errors(), FileLock(home_path("setup.lock")):
        _migrate()
        owner_id = Identity.objects.filter(role=Role.OWNER).values_list("id", flat=True).first()
        if owner_id is None:
            _create_owner()
        elif owner_id != node_keys().id:
            raise Unavailable(
                f"{home_path(KEYS_FILE)} does not hold the keys of this database's node ({owner_id}). "
                "Copy that file from the node's own home or from its backup.",
                code="wrong_keys",
            )


def node_keys() -> Keys:
    return _load_keys(home_path(KEYS_FILE))


def forget_node_keys() -> None:
    """After the key file was replaced under this process."""
    _load_keys.cache_clear()


def owner() -> Identity:
    return Identity.objects.get(id=node_keys().id)


def node_card() -> Card:
    """What another node needs in order to add this one."""
    keys = node_keys()
    return sign_card(keys, get_setting("node_name", f"node-{keys.id[:8]}"), node_url())


def rename_node(name: str, *, by: str) -> None:
    check_name(name)
    with write():
        put_setting("node_name", name)
        audit.record(by, "node.rename", name)


def identity_from(card: Card, role: Role, name: str) -> Identity:
    """Unsaved."""
    signing, sealing = card.keys.encode()
    return Identity(
        id=card.keys.id, role=role, name=name, card=card.envelope, signing_key=signing, sealing_key=sealing
    )


def owner_token() -> str:
    """Derived from the keys, so it can be shown again although the database holds only its hash."""
    generation = str(get_setting("owner_token_generation", 0))
    return token_from(node_keys().derive("owner token", generation.encode()))


def rotate_owner_token(*, by: str) -> str:
    with write():
        put_setting("owner_token_generation", get_setting("owner_token_generation", 0) + 1)
        token = owner_token()
        Identity.objects.filter(role=Role.OWNER).update(token_hash=hash_token(token))
        audit.record(by, "token.rotate", "owner")
    return token


def check_migrations_are_known(
    applied: Iterable[tuple[str, str]], loader: MigrationLoader, what: str
) -> None:
    if any(migration not in loader.graph.nodes for migration in applied):
        raise Unavailable(f"{what} was written by a newer BNW than this one. Upgrade first.", code="too_new")


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    check_migrations_are_known(executor.loader.applied_migrations, executor.loader, "The database")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with sole_writer():
            call_command("migrate", verbosity=0, skip_checks=True)


def _create_owner() -> None:
    if not home_path(KEYS_FILE).exists():
        write_private(home_path(KEYS_FILE), Keys.generate().dump())
    with write():
        identity = identity_from(sign_card(node_keys(), "owner"), Role.OWNER, "owner")
        identity.token_hash = hash_token(owner_token())
        identity.save()


@cache
def _load_keys(path: Path) -> Keys:
    try:
        return Keys.load(path.read_bytes())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is damaged, or of a newer format"
        raise Unavailable(
            f"Cannot read the node's keys in {path}: {cause}. Copy that file from the node's own home or "
            "from its backup.",
            code="wrong_keys",
        ) from None
