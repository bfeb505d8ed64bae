"""Compares the paths that we and Google's own client send to a mock, for the same resource names.

    pip install --target .cache/google google-api-python-client==2.204.1
    PYTHONPATH=.cache/google python -m benchmarks.google_names

Ours come from Google's OpenAPI documents, the client's from the discovery documents that it ships.
"""

import json
import random
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httplib2
import httpx
from googleapiclient.discovery import build_from_document, fix_method_name, key2param
from googleapiclient.discovery_cache import get_static_doc

from autopilot.errors import InputRefused
from benchmarks.faithful_inputs import InputMaker
from rest_tools.wire import NotShareable, compile_operation
from rwx.openapi import read_document
from tests.corpus import corpus_dir

IDS = ["my-id", "example.com:id", "ann@example.com", "São Tomé"]


class Mock(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.path = self.path.partition("?")[0]
        self.send_response(204)
        self.end_headers()

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


def methods(client, resource):
    for name, method in resource.get("methods", {}).items():
        yield method["id"], (method, getattr(client, fix_method_name(name)))
    for name, below in resource.get("resources", {}).items():
        yield from methods(getattr(client, fix_method_name(name))(), below)


def example(parameter, rng):
    """A value that the discovery document's pattern allows."""
    pattern = parameter.get("pattern", "")
    if "enum" in parameter:
        return parameter["enum"][0]
    if "[^/]+" in pattern or ".*" in pattern:
        ids = IDS if pattern == "^[^/]+$" else [*IDS, "log%2Fname"]
        return re.sub(r"\[\^/\]\+|\.\*", lambda _: rng.choice(ids), pattern.strip("^$"))
    return 123 if parameter["type"] == "integer" else "123" if pattern else "my-id"


def compare(mock, sender, document, operation, method, call, rng):
    given = {name: each for name, each in method["parameters"].items() if each.get("required")}
    values = {name: example(each, rng) for name, each in given.items()}
    in_path = {name: value for name, value in values.items() if given[name]["location"] == "path"}
    try:
        compiled = compile_operation(document, operation)
        theirs = call(**{key2param(name): value for name, value in values.items()})
    except (NotShareable, TypeError):
        return "not compared"
    # The two kinds of document are of different dates, and the client loses a path parameter called "key".
    written = re.sub(r"\{\+", "{", method["path"])
    if not written.endswith(operation.path.lstrip("/")) or written.count("{") != len(in_path):
        return "not compared"
    assert theirs.uri.startswith(mock.url)
    theirs.http.request(theirs.uri, theirs.method)
    expected = mock.path
    server = re.sub(r"https://[^/]+", mock.url, operation.servers[0])
    inputs = compiled.input_schema["properties"]
    in_path = {name if name in inputs else f"path.{name}": value for name, value in in_path.items()}
    try:
        request = compiled.build(server, InputMaker(compiled.input_schema, rng, 0).make() | in_path)
    except InputRefused as refusal:
        return "refused" if "another operation" in refusal.message else "not compared"
    sender.request(request.method, request.url)
    if mock.path == expected:
        return "same"
    unescaped = mock.path.replace("%3A", ":").replace("%40", "@")
    return "same, with : or @ escaped" if unescaped == expected else "different"


def main():
    mock = ThreadingHTTPServer(("127.0.0.1", 0), Mock)
    mock.url = f"http://127.0.0.1:{mock.server_port}"
    threading.Thread(target=mock.serve_forever, daemon=True).start()
    sender, rng, counts = httpx.Client(trust_env=False), random.Random(1), Counter()
    for file in sorted((corpus_dir() / "googleapis.com").rglob("*.json")):
        document = read_document(file.read_bytes())
        if not (text := get_static_doc(document.raw["info"]["x-serviceName"], document.version)):
            continue
        discovery = json.loads(text) | {"rootUrl": f"{mock.url}/"}
        # Given its own transport, the client looks for no credentials.
        client = build_from_document(discovery, http=httplib2.Http(proxy_info=None))
        known = dict(methods(client, discovery))
        for operation in document.operations:
            method, call = known.get(operation.operation_id, ({"path": ""}, None))
            if "{" in method["path"]:
                result = compare(mock, sender, document, operation, method, call, rng)
                counts["with {+name}" if "{+" in method["path"] else "others", result] += 1
                if result in ("refused", "different"):
                    print(result, operation.operation_id, method["path"])
    for (kind, result), count in sorted(counts.items()):
        print(f"{count:6} {kind}: {result}")


if __name__ == "__main__":
    main()
