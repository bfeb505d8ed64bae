"""The parent of one stdio server, which sees to it that nothing of the server is left behind.

Run as a script, with the standard library alone. Its argument is the descriptor of a pipe from the node.
One line of JSON arrives there, saying what to start. When the pipe closes, as it does however the node
ends, or when the server exits, the server and all that it started are ended.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

CANNOT_START = 127
_SECONDS_TO_LEAVE = 0.3  # After its input has closed.
_SECONDS_AFTER_SIGTERM = 1.0
_PR_SET_CHILD_SUBREAPER = 36


def main(lifeline: int) -> int:
    with open(lifeline, "rb", closefd=False) as pipe:
        order = json.loads(pipe.readline())
    if sys.platform == "linux":
        # Orphans become our children, so leaving the process group is no escape.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        server = subprocess.Popen(order["command"], env=order["env"], cwd=order["cwd"], process_group=0)
    except OSError as error:
        print(f"{error.strerror}: {error.filename}", file=sys.stderr)
        return CANNOT_START
    # Only the server holds the node's pipes now, so each side sees the other close them.
    os.close(0)
    os.close(1)
    _watch(server, lifeline, woken)
    _end(server)
    return server.returncode if server.returncode >= 0 else 128 - server.returncode


def _watch(server: "subprocess.Popen[bytes]", lifeline: int, woken: int) -> None:
    events = select.poll()
    events.register(lifeline, select.POLLIN)
    events.register(woken, select.POLLIN)
    while server.poll() is None:
        if lifeline in dict(events.poll()) or signal.SIGTERM in os.read(woken, 4096):
            return
        for child in set(_children()) - {server.pid}:
            os.waitpid(child, os.WNOHANG)


def _end(server: "subprocess.Popen[bytes]") -> None:
    for seconds, number in ((_SECONDS_TO_LEAVE, signal.SIGTERM), (_SECONDS_AFTER_SIGTERM, signal.SIGKILL)):
        with suppress(subprocess.TimeoutExpired):
            server.wait(seconds)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, number)
    server.kill()
    server.wait()
    # Each round makes orphans of the next generation.
    give_up = time.monotonic() + _SECONDS_AFTER_SIGTERM
    while (children := _children()) and time.monotonic() < give_up:
        for child in children:
            with suppress(PermissionError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _children() -> list[int]:
    """Empty where there is no /proc."""
    found = []
    for status in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((status / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(status.name))
    return found


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
