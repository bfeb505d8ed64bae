"""FastMCP serving a document, to compare with. Runs in FastMCP's own virtual environment."""

import json
import sys
from pathlib import Path

import httpx2
from fastmcp import FastMCP

document, upstream, port = sys.argv[1:]
server = FastMCP.from_openapi(
    json.loads(Path(document).read_bytes()), client=httpx2.AsyncClient(base_url=upstream)
)
server.run(
    transport="http",
    host="127.0.0.1",
    port=int(port),
    stateless_http=True,
    json_response=True,
    log_level="warning",
)
