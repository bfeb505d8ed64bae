"""Where a tool's calls go, with the sign-in that they use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from autopilot.models import Revision
from autopilot.services.connection import Connection
from autopilot.services.oauth.client import OAuthClient
from autopilot.services.upgrades import is_built_in, upgraded


@dataclass(frozen=True)
class Endpoint:
    """These fields stand at the top of the configuration of each kind of tool that has an address."""

    connection: Connection
    oauth: OAuthClient | None = None
    scope_choices: Sequence[Sequence[str]] = ()  # Any one of these sets is enough; the narrowest first.

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        oauth = OAuthClient(**stored["oauth"]) if stored.get("oauth") else None
        return cls(Connection.load(stored["connection"]), oauth, stored.get("scope_choices", ()))

    @classmethod
    def of(cls, revision: Revision) -> Self | None:
        stored = upgraded(revision.kind, revision.config)
        return cls.load(stored) if is_built_in(revision.kind) and stored["connection"] else None

    @property
    def client(self) -> OAuthClient:
        assert self.oauth is not None, "only asked of an endpoint that signs in"
        return self.oauth

    def dump(self) -> dict[str, Any]:
        sign_in = {"oauth": self.oauth.dump(), "scope_choices": self.scope_choices} if self.oauth else {}
        return {"connection": self.connection.dump(), **sign_in}
