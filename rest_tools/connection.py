"""How a tool reaches its API. Secrets appear here by name only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from autopilot.net import Reach

Slot = tuple[str, str]  # A place in a request: ("header" or "query", name).


@dataclass(frozen=True)
class Auth:
    """The options of `--auth`, named as its flags are. An empty one was not given."""

    kind: str = ""  # none, bearer, api-key, basic or oauth
    secret_env: str = ""
    auth_prefix: str = ""
    api_key_name: str = ""
    api_key_in: str = ""
    username: str = ""
    username_env: str = ""
    oauth_scheme: str = ""
    oauth_flow: str = ""
    client_id: str = ""
    client_secret_env: str = ""
    scopes: Sequence[str] = ()
    authorize_params: Mapping[str, str] = field(default_factory=dict)

    @property
    def slot(self) -> Slot | None:
        if self.kind == "api-key":
            return self.api_key_in, self.api_key_name
        return None if self.kind == "none" else ("header", "Authorization")

    @property
    def sends_token(self) -> bool:
        return self.kind in ("bearer", "oauth")


@dataclass(frozen=True)
class Connection:
    server: str = ""
    server_chosen: bool = False  # By the owner, rather than taken from the document.
    allow_remote_execution: bool = False
    allow_private_network: bool = False
    ca_pem: str | None = None
    auth: Auth = field(default_factory=Auth)
    secret_headers: Mapping[str, str] = field(default_factory=dict)
    secret_queries: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    pass_headers: Sequence[str] = ()
    fixed: Mapping[str, str] = field(default_factory=dict)

    def dump(self) -> dict[str, Any]:
        auth = {name: value for name, value in vars(self.auth).items() if value}
        return {name: value for name, value in vars(self).items() if value} | {"auth": auth}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "auth": Auth(**stored["auth"])})

    @property
    def reach(self) -> Reach:
        return Reach(self.allow_private_network, self.ca_pem)

    @property
    def secret_names(self) -> tuple[str, ...]:
        names = [self.auth.secret_env, self.auth.username_env, self.auth.client_secret_env]
        names += [*self.secret_headers.values(), *self.secret_queries.values()]
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def secret_slots(self) -> dict[Slot, str]:
        """The further keys beside `auth`, each with the name of its secret."""
        headers = {("header", name): secret for name, secret in self.secret_headers.items()}
        return headers | {("query", name): secret for name, secret in self.secret_queries.items()}

    @property
    def slots(self) -> list[Slot]:
        """All that the node fills in itself, which no caller may therefore give."""
        own = [self.auth.slot] if self.auth.slot else []
        return [*own, *self.secret_slots, *(("header", name) for name in self.headers)]
