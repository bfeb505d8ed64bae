"""Making nodes in each way to run, and cleaning up after them."""

import shutil
from contextlib import ExitStack
from functools import cache

from django.core.management import call_command
from django.db import connections

from tests.support.node import Node
from tests.support.services import Redis

WAYS = ("embedded", "workers", "postgres")


@cache
def _migrated(server):
    """A database to copy, which is much quicker than migrating each."""
    url = server.new_database()
    Node(server.folder, database_url=url).use()
    call_command("migrate", verbosity=0, skip_checks=True)
    connections.close_all()
    return url


class NodeFactory(ExitStack):
    """`new_folder()` gives a place for a home, `empty_database` is a migrated SQLite file to start from, and
    `postgres()` gives the server. With `forks`, all but fresh nodes start their processes by forking.
    """

    def __init__(self, new_folder, empty_database, postgres, *, forks=False):
        super().__init__()
        self.forks = forks
        self._new_folder, self._empty_database, self._postgres = new_folder, empty_database, postgres

    def __call__(self, way="embedded", *, env=None, fresh=False, postgres=None):
        """A node that is not running. With `fresh`, its home does not exist yet."""
        home = self._new_folder() / "home"
        redis = None if way == "embedded" else Redis()
        if redis:
            self.callback(redis.stop)
        database_url = ""
        if way == "postgres":
            server = postgres or self._postgres()
            database_url = server.new_database() if fresh else server.new_database(like=_migrated(server))
        if self._empty_database and not fresh and not database_url:
            home.mkdir(mode=0o700)
            shutil.copy(self._empty_database, home)
        node = Node(home, redis=redis, database_url=database_url, env=env)
        node.forks = self.forks and not fresh
        self.callback(node.close)
        if not fresh:
            node.bnw("node", "id")
        return node
