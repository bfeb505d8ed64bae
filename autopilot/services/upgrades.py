"""Reading a service's settings or a tool's configuration, whichever release stored it.

A revision never changes, so its configuration is upgraded each time it is read.
"""

from collections.abc import Callable, Mapping
from typing import Any

from autopilot.errors import NotReady
from autopilot.services.auth import Auth
from autopilot.services.connection import Connection

Stored = dict[str, Any]


def _endpoint_to_connection(stored: Stored) -> Stored:
    stored = stored | stored.get("server", {})
    rest = {name: value for name, value in stored.items() if name not in ("server", "endpoint")}
    if not stored["endpoint"]:
        return rest | {"connection": None}
    old = dict(stored["endpoint"])
    secret = old.pop("secret_env")
    auth = Auth("bearer", secret) if secret else Auth("none")
    return rest | {"connection": Connection(old.pop("url"), auth=auth, **old).dump()}


# For each kind, the steps from version 1 to 2, from 2 to 3, and so on.
_STEPS: dict[str, list[Callable[[Stored], Stored]]] = {
    "tool.rest": [],
    "tool.mcp": [_endpoint_to_connection],
    "inference.chat": [_endpoint_to_connection],
}


def is_built_in(kind: str) -> bool:
    return kind in _STEPS


def versioned(kind: str, settings: Mapping[str, Any]) -> Stored:
    return {**settings, "version": len(_STEPS[kind]) + 1}


def upgraded(kind: str, stored: Stored) -> Stored:
    """In today's format. Another backend's is left as it is."""
    if not is_built_in(kind):
        return stored
    if not 1 <= stored["version"] <= len(_STEPS[kind]) + 1:
        raise NotReady("This tool was shared by a newer version of BNW. Upgrade, or share it again.")
    for step in _STEPS[kind][stored["version"] - 1 :]:
        stored = versioned(kind, step(stored))
    return stored
