"""`bnw up --demo`: a real API, imported and shared just as the owner would share any other."""

import json
import secrets
import shlex
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from autopilot.access.selection import find_service
from autopilot.errors import Conflict
from autopilot.models import Audience, Capability, Role, Service
from autopilot.node_settings import get_setting, put_setting
from autopilot.people.actors import Actor
from autopilot.people.identities import identities
from autopilot.setup import agents
from autopilot.setup.secrets import set_secret
from autopilot.store import write
from bnwsite.demo.notes import DOCUMENT, NotesServer
from rest_tools.documents.importing import import_document
from rest_tools.sharing import Selection, share

NAME = "demo"
_SECRET = "BNW_DEMO_API_KEY"
_BY = Actor("demo", is_owner=True)


@contextmanager
def running_demo(node_url: str) -> Iterator[str]:
    """Yields a shell command that makes a first call."""
    earlier = get_setting("demo", {})
    service = Service.objects.filter(name=NAME).first()
    if service and service.id != earlier.get("service"):
        raise Conflict(
            f"An API of yours is named {NAME}. Try the demo with another BNW_HOME.", code="name_taken"
        )
    key = secrets.token_urlsafe()
    with _listen(earlier.get("port", 0), key) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="demo", daemon=True).start()
        try:
            set_secret(_SECRET, key, by=_BY).apply()
            tool, token = _share(server.server_port, earlier, is_new=service is None)
            body = json.dumps({"capability": tool, "input": {}, "wait": 10})
            headers = ["-H", f"Authorization: Bearer {token}", "-H", "Content-Type: application/json"]
            yield shlex.join(["curl", "-sS", f"{node_url}/api/v1/invocations", *headers, "-d", body])
        finally:
            server.shutdown()


def is_demo_shared() -> bool:
    service = get_setting("demo", {}).get("service")
    return bool(service) and Capability.objects.shared().filter(service_id=service).exists()


def _listen(last_port: int, key: str) -> NotesServer:
    """On the same port as last time if it can, since another server means another revision of each tool."""
    try:
        return NotesServer(last_port, key)
    except OSError:
        return NotesServer(0, key)


def _share(port: int, earlier: dict[str, object], *, is_new: bool) -> tuple[str, str]:
    given = {"name": NAME, "server": f"http://127.0.0.1:{port}", "auth": "api-key", "secret_env": _SECRET}
    # Whatever the owner has changed since the first start stays.
    terms = {"auto_up_to": "r", "access": Audience.ACCOUNT} if is_new else {}
    stored = import_document(DOCUMENT, by=_BY)
    with write():
        shared = share(
            stored, Selection(all=True), {**given, **terms, "allow_side_effects": True}, by=_BY
        ).apply()
        agent = identities(Role.AGENT).filter(id=earlier.get("agent")).first()
        action = (
            agents.replace_agent_token(agent, by=_BY) if agent else agents.add_agent("demo-agent", {}, by=_BY)
        )
        credentials = action.apply().report
        put_setting("demo", {"port": port, "service": find_service(NAME).id, "agent": credentials["id"]})
    tools = {each["operation"]: each["tool"] for each in shared.report["capabilities"]}
    return tools["GET /notes"], credentials["token"]
