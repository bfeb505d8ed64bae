"""An API on loopback that records what reaches it."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Seen:
    method: str
    target: str
    headers: dict  # Names in lower case.
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qsl(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


def echo(seen):
    return 200, {"method": seen.method, "path": seen.path, "body": seen.body.decode(errors="replace")}


class Upstream(ThreadingHTTPServer):
    """`answer(seen)` returns (status, body) or (status, body, headers); None hangs up without answering.

    A body that is not bytes is sent as JSON. After `hold()`, requests wait for `release()`.
    """

    request_queue_size = 512

    def __init__(self, answer=echo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = answer
        self.seen = []
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def hold(self):
        self.gate.clear()

    def release(self):
        self.gate.set()

    def server_close(self):
        self.release()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with suppress(ConnectionError):  # Tests kill the caller.
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def serve(self):
        server = self.server
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:  # Its sender was killed midway, and no API acts on half a request.
            self.close_connection = True
            return
        seen = Seen(
            self.command, self.path, {name.lower(): value for name, value in self.headers.items()}, body
        )
        with server.lock:
            server.seen.append(seen)
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        try:
            server.gate.wait()
            answer = server.answer(seen)
        finally:
            with server.lock:
                server.at_once -= 1
        if answer is None:
            self.close_connection = True
        else:
            self.send_answer(*answer)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_QUERY = serve

    def send_answer(self, status, body, headers=None):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def log_message(self, *_):
        pass
