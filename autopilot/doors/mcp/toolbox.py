"""The tools of this node that are open to one agent, kept for as long as the terms stay the same."""

import hashlib
from datetime import timedelta
from functools import cached_property

from django.db.models import Min
from django.utils import timezone

from autopilot.access.grants import open_to
from autopilot.doors.mcp.tools import AgentTool
from autopilot.errors import Unauthenticated
from autopilot.lookup import is_name
from autopilot.models import Capability, ClientToken, Identity, Role
from autopilot.people.clients import limits_of
from autopilot.people.consents import find_token
from autopilot.people.identities import NODE_ROLES, identities
from autopilot.people.tokens import authenticate, bearer_token
from autopilot.terms_version import terms_version

_LONGEST_KEPT = timedelta(minutes=10)
_MAX_KEPT = 256

_by_token: dict[str, "Toolbox"] = {}


class Toolbox:
    """Its methods read the database. What it holds only saves work: a submission is judged afresh."""

    def __init__(self, agent: Identity, version: str, access: ClientToken | None = None) -> None:
        self.agent = agent
        self.redirect_uri = access.consent.redirect_uri if access else ""
        self._version = version
        now = timezone.now()
        # A grant that runs out is the one change of terms that nothing announces.
        lapse = agent.grants.filter(by_hand=True, expires_at__gt=now).aggregate(at=Min("expires_at"))["at"]
        self._good_until = min(
            filter(None, (now + _LONGEST_KEPT, lapse, access.expires_at if access else None))
        )
        self.limits = limits_of(agent)
        self.default_selects = dict(Capability.objects.filter(select__gt="").values_list("id", "select"))
        self._found: dict[str, AgentTool] = {}
        self.nodes = list(identities(*NODE_ROLES).exclude(url="")) if agent.reaches_other_nodes else []

    def is_current(self, version: str) -> bool:
        return version == self._version and timezone.now() < self._good_until

    def find(self, name: str) -> AgentTool | None:
        if name not in self._found and is_name(name):
            for capability in open_to(self.agent).select_related("revision").filter(tool=name):
                self._found[name] = AgentTool.of(capability)
        if name not in self._found and len(name) == self.limits.max_name:
            whole = next((each for each in self.revisions if each != name == self.listed_name(each)), None)
            return self.find(whole) if whole else None
        return self._found.get(name)

    def listed_name(self, name: str) -> str:
        """Short enough for the agent's client. The whole name works too."""
        longest = self.limits.max_name
        if longest is None or len(name) <= longest:
            return name
        return f"{name[: longest - 9]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"

    @cached_property
    def revisions(self) -> dict[str, str]:
        """The id of each tool's revision, by the tool's name."""
        return dict(open_to(self.agent).order_by("tool").values_list("tool", "revision_id"))

    @cached_property
    def tools(self) -> list[AgentTool]:
        capabilities = open_to(self.agent).select_related("revision").order_by("tool")
        return [self._found.setdefault(each.tool, AgentTool.of(each)) for each in capabilities]


def was_accepted(token_hash: str) -> bool:
    """Whether the token worked when last checked. It may have been revoked since."""
    return token_hash in _by_token


def toolbox_for(authorization: str, token_hash: str) -> Toolbox:
    """Revoking a token changes the terms, so one small query checks both the token and the tools."""
    version = terms_version()
    kept = _by_token.get(token_hash)
    if kept and kept.is_current(version):
        return kept
    _by_token.pop(token_hash, None)
    access = find_token(bearer_token(authorization), ClientToken.Kind.ACCESS)
    agent = access.consent.agent if access else authenticate(authorization)
    if agent.role != Role.AGENT:
        raise Unauthenticated("/mcp takes an agent's token, not the owner's. Run `bnw agent add NAME`.")
    if len(_by_token) >= _MAX_KEPT:
        _by_token.clear()
    toolbox = _by_token[token_hash] = Toolbox(agent, version, access)
    return toolbox
