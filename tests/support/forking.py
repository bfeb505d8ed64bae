"""Starting `bnw` by forking a server that has already imported it, since imports are most of a start.

Each command is still a process in a group of its own, which reads its settings from its own environment.
The server kills those that are left when its starter ends, however that ends.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from tests.support import eventually

# What a node or a worker imports by the end of its first call. One that is missing here only costs time.
_PRELOADED = """
    autopilot.access.rules.syntax autopilot.doors.mcp.protocol autopilot.net.connections
    autopilot.runtime.workers bnwsite.demo bnwsite.server
    billiard.pool celery.app.amqp celery.apps.worker celery.backends.base celery.concurrency.solo
    celery.events.dispatcher celery.fixups.django celery.worker.components celery.worker.consumer
    kombu.pidbox kombu.transport.redis
    cel_expr_python.cel cel_expr_python.ext.ext_math cel_expr_python.ext.ext_optional
    cel_expr_python.ext.ext_strings cryptography.hazmat.backends.openssl.backend
    django.contrib.admin.views.main django.db.backends.postgresql.base django.db.migrations.executor
    django.db.migrations.writer uvicorn.loops.uvloop uvicorn.protocols.http.httptools_impl
"""
_asking = threading.Lock()


class Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, arguments, env, log):
        self.returncode = None
        self.pid = _ask({"arguments": arguments, "env": env, "log": str(log), "folder": str(Path.cwd())})

    def poll(self):
        if self.returncode is None:
            self.returncode = _ask({"poll": self.pid})
        return self.returncode

    def wait(self, timeout=600):
        eventually(lambda: self.poll() is not None, timeout, 0.005)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)


def _ask(request):
    with _asking:
        server = _server()
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())


@cache
def _server():
    env = {name: value for name, value in os.environ.items() if not name.startswith("BNW_")}
    server = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[2],
        env={**env, "PYTHONDONTWRITEBYTECODE": "", "BNW_HOME": os.devnull},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    atexit.register(server.communicate)
    return server


def _preload():
    import django
    from django.conf import settings
    from django.db import connections
    from django.urls import clear_url_caches, get_resolver
    from django.utils.functional import empty

    os.environ["DJANGO_SETTINGS_MODULE"] = "bnwsite.settings"
    django.setup()
    named = [path.rpartition(".")[0] for path in [*settings.BNW_BACKENDS.values(), *settings.MIDDLEWARE]]
    for name in [*_PRELOADED.split(), *named]:
        importlib.import_module(name)
    get_resolver().check()
    assert threading.active_count() == 1, "an import has started a thread, which a fork would lose"

    # Only `bnwsite` reads the environment as it is imported, so each command imports that afresh.
    for name in [name for name in sys.modules if name.partition(".")[0] == "bnwsite"]:
        del sys.modules[name]
    clear_url_caches()
    del connections["default"], connections.settings
    connections.__init__()
    settings._wrapped = empty
    gc.freeze()


def _serve():
    """Returns only in a new process, with the request for it."""
    children = set()
    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            children.discard(ended)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        else:
            answer = _fork_into_new_session()
            if not answer:
                return request
            children.add(answer)
        print(json.dumps(answer), flush=True)
    for child in children:
        with suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
    os._exit(0)


def _fork_into_new_session():
    """The parent returns only once the group exists, since a test may kill it at once."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        os.setsid()
    os.close(writing)
    os.read(reading, 1)
    os.close(reading)
    return child


def _become(arguments, env, log, folder):
    with Path(os.devnull).open("rb") as nothing, Path(log).open("ab") as output:
        for number, file in enumerate([nothing, output, output]):
            os.dup2(file.fileno(), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    runpy.run_module("bnwsite", run_name="__main__")


if __name__ == "__main__":
    _preload()
    _become(**_serve())
