"""A reverse proxy that ends TLS, as one in front of a node would."""

import http.client
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.autopilot.net.servers import self_signed


class Proxy(ThreadingHTTPServer):
    target_port = None

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Forward)
        self.url = f"https://localhost:{self.server_port}"
        self._tls, _ = self_signed("localhost", folder)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, address):
        with suppress(OSError), self._tls.wrap_socket(request, server_side=True) as stream:
            super().finish_request(stream, address)

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(http.client.HTTPConnection("127.0.0.1", self.server.target_port)) as node:
            node.request(self.command, self.path, body, {**self.headers, "X-Forwarded-Proto": "https"})
            answer = node.getresponse()
            content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = forward
