"""The demo API: a notebook, refunds and pushes on loopback, behind an API key."""

import hmac
import itertools
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, urlsplit

DOCUMENT = files(__package__).joinpath("openapi.json").read_bytes()


class NotesServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, port: int, key: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.key = key
        self.notes = {1: "Water the ferns", 2: "Return the library books", 3: "Book the train to the coast"}
        self.ids = itertools.count(len(self.notes) + 1)


class _Handler(BaseHTTPRequestHandler):
    server: NotesServer

    def serve(self) -> None:
        status, value = self._answer(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def _answer(self, body: bytes) -> tuple[int, Any]:
        url, notes = urlsplit(self.path), self.server.notes
        if url.path == "/openapi.json":
            return 200, json.loads(DOCUMENT)
        if not hmac.compare_digest(self.headers.get("X-API-Key", "").encode(), self.server.key.encode()):
            return 401, {"error": "Send the key in X-API-Key."}
        if (self.command, url.path) == ("GET", "/notes"):
            wanted = parse_qs(url.query).get("containing", [""])[0].lower()
            return 200, [
                {"id": id, "text": text} for id, text in list(notes.items()) if wanted in text.lower()
            ]
        if (self.command, url.path) == ("POST", "/notes"):
            return self._store(201, next(self.server.ids), body)
        if self.command == "POST" and re.fullmatch(r"/refunds|/repos/[^/]+/[^/]+/pushes", url.path):
            return 201, {"id": next(self.server.ids), "note": "This is a demo, so nothing really happened."}
        numbered = re.fullmatch(r"/notes/(\d{1,9})", url.path)
        if not numbered or (id := int(numbered[1])) not in notes:
            return 404, {"error": "There is no such note."}
        if self.command == "PUT":
            return self._store(200, id, body)
        return 200, {"id": id, "text": notes.pop(id) if self.command == "DELETE" else notes[id]}

    def _store(self, status: int, id: int, body: bytes) -> tuple[int, Any]:
        try:
            text = str(json.loads(body)["text"])
        except (ValueError, KeyError, TypeError):
            return 400, {"error": 'Send {"text": "..."}.'}
        self.server.notes[id] = text
        return status, {"id": id, "text": text}

    def log_message(self, format: str, *args: Any) -> None:
        """The node logs each call already."""
