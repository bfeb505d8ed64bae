"""Each file in cases/ is a small document, an input, and what must arrive at a real server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from autopilot.errors import InputRefused
from autopilot.net import Reach, fetch
from rest_tools.wire import NotShareable, compile_operation
from rwx.openapi import read_document

CASES = sorted(Path(__file__).with_name("cases").glob("*.json"))


class Recorder(BaseHTTPRequestHandler):
    def record(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.arrived.append((self.command, self.path, self.headers, body))
        self.send_response_only(204)
        self.end_headers()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_QUERY = record


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        server.arrived = []
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def call(case, port):
    text = json.dumps(case["document"]).replace("127.0.0.1:1", f"127.0.0.1:{port}")
    document = read_document(text.encode())
    (operation,) = (each for each in document.operations if each.operation_id == case["operation"])
    request = compile_operation(document, operation).build(operation.servers[0], case["input"])
    options = {"headers": request.headers, "body": request.body, "timeout": 10, "max_bytes": 1024}
    fetch(request.method, request.url, reach=Reach(), **options)


def pairs(text):
    return sorted(map(list, parse_qsl(text, keep_blank_values=True)))


@pytest.mark.parametrize("file", CASES, ids=lambda file: file.stem)
def test_case(file, server):
    case = json.loads(file.read_bytes())
    expect = case["expect"]
    if expect.get("refused"):
        with pytest.raises((InputRefused, NotShareable)):
            call(case, server.server_port)
        assert server.arrived == []
        return
    call(case, server.server_port)
    ((method, target, headers, body),) = server.arrived
    path, _, query = target.partition("?")
    assert (method, path, pairs(query)) == (expect["method"], expect["path"], sorted(expect["query"]))
    assert {name: headers[name] for name in expect["headers"]} == expect["headers"]
    if "json" in expect:
        assert json.loads(body) == expect["json"]
    else:
        assert pairs(body.decode()) == sorted(expect.get("form", []))
