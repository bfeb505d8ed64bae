"""A node under test: its home, its commands, and its real processes."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from unittest import mock

import httpx
from django.conf import settings
from django.db import connections

from bnwsite import cli, environment
from tests.support import eventually, free_port
from tests.support.forking import Forked

BNW = [sys.executable, "-m", "bnwsite"]


@dataclass
class Ran:
    code: int
    out: str
    err: str


class Node:
    """Commands run in the test's own process, since starting Python for each would take most of the suite's
    time; `spawn` runs one in a process of its own. After a command, or `use()`, this node's home is the one
    that the test's own calls of functions and models work on. Commands are not for several threads at once.
    """

    def __init__(self, home, *, redis=None, database_url="", env=None):
        self.home, self.redis, self.database_url = home, redis, database_url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            "BNW_REDIS_URL": redis.url if redis else "",
            "BNW_DATABASE_URL": database_url,
            **(env or {}),
        }
        self.program, self.process, self.forks = BNW, None, False
        self._processes, self._clients = [], []
        self._log = home.with_name(f"{home.name}.log")

    def use(self):
        database = environment.database(self.home, self.database_url)
        if (self.home, database["NAME"]) != (settings.BNW_HOME, connections.settings["default"]["NAME"]):
            connections.close_all()
            connections.settings["default"] = connections.configure_settings({"default": database})["default"]
            with suppress(AttributeError):
                del connections["default"]
        settings.BNW_HOME = self.home
        settings.BNW_REDIS_URL = self.env["BNW_REDIS_URL"]
        settings.BNW_PUBLIC_URL = self.env.get("BNW_PUBLIC_URL", "")
        return self

    def reconnect(self):
        """After the database was restarted or replaced under this process."""
        connections.close_all()

    def run(self, *arguments, stdin=b""):
        """A command as typed. `stdin` is bytes, text, or a value to send as JSON."""
        self.use()
        text = stdin if isinstance(stdin, str | bytes) else json.dumps(stdin)
        source = io.TextIOWrapper(io.BytesIO(text.encode() if isinstance(text, str) else text))
        out, err, code = io.StringIO(), io.StringIO(), 0
        with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", source):
            try:
                cli.main([str(each) for each in arguments])
            except SystemExit as stop:
                code = stop.code
        return Ran(code, out.getvalue(), err.getvalue())

    def bnw(self, *arguments, stdin=b""):
        """The JSON answer of a command that must succeed."""
        ran = self.run(*arguments, "--json", stdin=stdin)
        assert ran.code == 0, ran.out + ran.err
        return json.loads(ran.out)

    def refused(self, *arguments, stdin=b""):
        """The error, with `code` and `message`, of a command that must fail."""
        ran = self.run(*arguments, "--json", stdin=stdin)
        assert ran.code != 0, ran.out
        return json.loads(ran.out)["error"]

    def spawn(self, *arguments, **options):
        """A command as a process, in a group of its own. It writes to `log` unless told otherwise.

        With `forks` it is forked, which is much quicker, unless it has `options` or another `program`.
        """
        arguments = [str(each) for each in arguments]
        # Without cached bytecode, each start would compile all of the source again.
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "BNW_HOME": str(self.home), **self.env}
        if self.forks and self.program == BNW and not options:
            process = Forked(arguments, env, self._log)
        else:
            with self._log.open("ab") as log:
                options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
                process = subprocess.Popen(
                    [*self.program, *arguments], env=env, start_new_session=True, **options
                )
        self._processes.append(process)
        return process

    def start(self, *flags):
        with self._log.open("a+b") as log:
            earlier = log.tell()

            def is_listening():
                log.seek(earlier)
                return b"BNW is listening" in log.read()

            self.process = self.spawn("up", "--port", self.port, *flags)
            eventually(lambda: is_listening() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log[-10_000:]
        return self

    def stop(self):
        """Ctrl-C, as a terminal sends it. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)

    def kill(self, process=None):
        """kill -9 of the node and its worker, or of another process from `spawn`."""
        process = process or self.process
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        if process in self._processes:
            self._processes.remove(process)

    @property
    def log(self):
        return self._log.read_text() if self._log.exists() else ""

    def api(self, token=None):
        """A client for /api/v1, by default with the owner's token."""
        headers = {"Authorization": f"Bearer {token or self.bnw('node', 'token')['token']}"}
        client = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers=headers,
            timeout=60,
            trust_env=False,
            verify=False,  # Plain http on loopback: this only saves loading the CA bundle.
            limits=httpx.Limits(max_connections=None),
        )
        self._clients.append(client)
        return client

    def close(self):
        for client in self._clients:
            client.close()
        for process in list(self._processes):
            self.kill(process)
        connections.close_all()
