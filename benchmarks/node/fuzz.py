"""Schemathesis against the local API and the peer routes. It fails on any answer of 500.

    python -m venv .cache/schemathesis && .cache/schemathesis/bin/pip install 'schemathesis==4.*'
    python -m benchmarks.node.fuzz .cache/schemathesis/bin/st

Some routes take addresses, and the generated ones could be anyone's. So the node under test can
resolve no name, and connect to nothing but this script's own upstream.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.peers import protocol
from benchmarks.node.rig import Rig
from tests.support.shop import ASK, DOCUMENT, Agent, payment, share_shop

SEALED_OFF = """
import sys
def refuse(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError("sealed off")
    if event == "socket.connect" and arguments[1] != ("127.0.0.1", {port}):
        raise OSError("sealed off")
sys.addaudithook(refuse)
from bnwsite.cli import main
main()
"""


def peer_document() -> dict[str, Any]:
    card = {"anyOf": [{"type": "string"}, {"const": sign_card(Keys.generate(), "fuzz").envelope}]}
    envelope = {"anyOf": [{"type": "string"}, {"type": "string", "pattern": r"^[\w-]+\.[\w-]+\.[\w-]+$"}]}
    answers = {"responses": {"default": {"description": "any"}}}
    post = {
        "parameters": [
            {"name": protocol.CARD_HEADER, "in": "header", "required": True, "schema": card},
            {"name": protocol.ENVELOPE_HEADER, "in": "header", "required": True, "schema": envelope},
        ],
        "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}},
        **answers,
    }
    paths = {path: {"post": post} for path in protocol.PATHS.values()} | {
        protocol.CARD_PATH: {"get": answers}
    }
    return {"openapi": "3.1.0", "info": {"title": "Peer routes", "version": "1"}, "paths": paths}


def main(schemathesis: str) -> int:
    with Rig() as rig:
        node = rig()
        node.program = [sys.executable, "-c", SEALED_OFF.format(port=rig.url.rpartition(":")[2])]
        shop = share_shop(node.start(), rig, *ASK)
        known = {
            "id": Agent(node).submit(shop.pay, payment())["id"],
            "name": shop.name,
            "hash": node.bnw("rest", "import", "-", stdin=DOCUMENT)["hash"],
        }
        local = node.api().get("/openapi.json").json()
        authorization = f"Authorization: Bearer {node.bnw('node', 'token')['token']}"
        # First with things that exist in the path, since generated names get no further than a 404.
        for document, parameters in [(local, known), (local, {}), (peer_document(), {})]:
            (rig.folder / "openapi.json").write_text(json.dumps(document))
            fixed = "".join(f'"path.{name}" = "{value}"\n' for name, value in parameters.items())
            (rig.folder / "schemathesis.toml").write_text(f'[parameters]\n"query.wait" = 0\n{fixed}')
            command = [
                str(Path(schemathesis).absolute()),
                "run",
                "openapi.json",
                "--url",
                node.url,
                "--header",
                authorization,
            ]
            options = ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", "60"]
            spared = ["--exclude-method", "DELETE"] if parameters else []
            subprocess.run([*command, *options, *spared], cwd=rig.folder)
        crashes = node.log.count("Internal Server Error")
        print(f"The node logged {crashes} answers of 500.", *[node.log] if crashes else [])
        return int(crashes > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
