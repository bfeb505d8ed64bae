"""Real parts for tests to work against: nodes, upstream APIs, Redis and PostgreSQL."""

import socket
import time


def eventually(check, seconds=20, pause=0.03):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(pause)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
