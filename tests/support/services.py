"""The system's own Redis and PostgreSQL, started on free ports."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest
import redis

from tests.support import eventually, free_port


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Redis:
    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: listens(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """It keeps nothing on disk, so every message and lock is lost."""
        self.stop()
        self.start()

    def flush(self):
        with redis.Redis(port=self.port) as client:
            client.flushall()


class Postgres:
    def __init__(self):
        on_path = shutil.which("pg_ctl")
        found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        if not found:
            pytest.skip("PostgreSQL is not installed")
        self.programs = found[-1].resolve().parent
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="bnw-postgres-"))
        if self.user:
            shutil.chown(self.folder, self.user)
        self.port = free_port()
        self._run("initdb", "-D", "data", "-U", "bnw", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -N 300"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._run("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def restart(self):
        """As after a crash."""
        self.stop()
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self, like="template1"):
        name = f"bnw_{uuid.uuid4().hex}"
        how = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "bnw", "-T", like.rpartition("/")[2]]
        self._run("createdb", *how, name)
        return f"postgresql://bnw@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
