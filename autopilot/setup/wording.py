"""How one tool, service or holder has changed, in words, and whether that loosens the terms."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.utils import timezone

from autopilot.access.backend import readiness_of
from autopilot.access.grants import AUDIENCE_ROLES
from autopilot.access.policies import TERMS_OPTIONS, terms_of
from autopilot.access.rules.presenting import rule_in_words
from autopilot.errors import NotReady
from autopilot.models import Audience, Capability, Identity, Mode, Revision, Role
from autopilot.models.rules import Rule, Then
from autopilot.options import Option, Settings, only
from autopilot.people.agents import AGENT_OPTIONS
from autopilot.people.identities import NODE_OPTIONS
from autopilot.people.persons import PERSON_OPTIONS
from autopilot.services.credentials import without_plain_keys
from autopilot.services.personal import is_per_person
from autopilot.services.secrets import missing_secrets, stored_secret_names
from autopilot.services.upgrades import is_built_in, upgraded
from autopilot.setup.kinds import kind_of, server_of

Line = tuple[str, bool]  # What changes, and whether that loosens.

_MODES = ("manual", "ask", "ask, auto up to r", "ask, auto up to w", "auto")  # From the tightest.


def holder_lines(old: Identity | None, new: Identity | None) -> Iterator[Line]:
    if old and old.is_person and old.token_hash and not (new and new.token_hash):
        yield "is removed, with their sessions, token, agents and credentials", False
        return
    if new is None or new.role == Role.STRANGER:
        yield from [("is removed", False)] if old and old.role != Role.STRANGER else ()
        return
    if old is None or old.role == Role.STRANGER:
        whose = f" of {new.person}" if new.person_id else ""
        yield f"is added as {_a(new.role)}{whose}{_rights(new)}", new.role in (Role.OWNER, Role.APPROVER)
        old = Identity(name=new.name, url=new.url, card=new.card, token_hash=new.token_hash)
    elif old.role != new.role:
        loosens = new.role in (Role.DEVICE, Role.OWNER) or old.role == Role.MEMBER
        yield f"was {_a(old.role)}, and becomes {_a(new.role)}{_rights(new)}", loosens
    else:
        yield from _option_lines(PERSON_OPTIONS, vars(old), vars(new))
    if old.token_hash != new.token_hash:
        yield "gets a new token, and its present one stops working", False
    if old.card != new.card:
        yield "has a new card", False
    yield from _option_lines([*AGENT_OPTIONS, *NODE_OPTIONS], vars(old), vars(new))


def _a(role: str) -> str:
    return f"{'an' if role[0] in 'ao' else 'a'} {role}"


def _rights(holder: Identity) -> str:
    if holder.role == Role.APPROVER:
        return f", who reads and decides on the calls to {', '.join(holder.decides_for) or 'every service'}"
    return ", who can do everything" if holder.is_owner else ""


class SecretsFromEnvironment:
    """A name that no one has stored may hold something that was never meant for this server."""

    def __init__(self) -> None:
        self._known: dict[str, set[str]] = {}

    def lines(self, old: Capability | None, new: Capability | None) -> Iterator[Line]:
        if new is None or (old and old.revision_id == new.revision_id):
            return
        before = self._of(old.revision) if old and server_of(old.revision) == server_of(new.revision) else ()
        for name in sorted(self._of(new.revision).difference(before)):
            yield f"uses the secret {name}, which is read from the node's environment", True

    def _of(self, revision: Revision) -> set[str]:
        key = repr([revision.config.get(each) for each in ("connection", "program")])
        if key not in self._known or not is_built_in(revision.kind):
            names = set(readiness_of(revision).secrets)
            self._known[key] = set()
            with suppress(NotReady):  # The secrets' file cannot be read, and calls will say so.
                self._known[key] = names - {*stored_secret_names(), *missing_secrets(names)}
        return self._known[key]


def rule_line(old: Rule | None, new: Rule | None) -> Line:
    if new is None:
        assert old is not None, "it is among the one or the other"
        return f"is removed: {rule_in_words(old)}", old.then != Then.RUN and old.holds_at(timezone.now())
    if old is None:
        return f"is added: {rule_in_words(new)}", new.then == Then.RUN
    differing = {
        each.attname
        for each in Rule._meta.concrete_fields
        if getattr(old, each.attname) != getattr(new, each.attname)
    }
    if differing == {"limit"}:
        loosens = Decimal(new.limit) > Decimal(old.limit)
    else:
        loosens = differing != {"reason"} and (new.then == Then.RUN or old.then != Then.RUN)
    return f"is changed: {rule_in_words(new)}. Before: {rule_in_words(old)}", loosens


def tool_lines(old: Capability | None, new: Capability | None) -> Iterator[Line]:
    if new is None:
        yield "is no longer shared", False
        return
    if old is None:
        place = server_of(new.revision)
        yield f"is shared{f' from {place}' if place else ''}", False
        if is_per_person(new.revision):
            yield "uses each person's own credential, and they may approve their own agents' calls", True
        old = Capability(revision=new.revision, revision_id=new.revision_id)
    elif old.revision_id != new.revision_id:
        yield from _revision_lines(old.revision, new.revision)
        if old.tool != new.tool:
            yield f"is renamed from {old.tool}, which callers can no longer use", False
    if new.effective_mode == Mode.AUTO != old.effective_mode:
        effect = {"r": "reads", "w": "changes data", "x": "cannot be undone"}[new.revision.letter]
        whose = "each person's own" if is_per_person(new.revision) else "your"
        yield f"runs without asking you, with {whose} credentials ({new.revision.letter}: {effect})", True
    elif old.effective_mode == Mode.AUTO != new.effective_mode:
        yield "asks you again", False
    loosens = {
        "access": not set(AUDIENCE_ROLES[new.audience]) <= set(AUDIENCE_ROLES[old.audience]),
        "max_per_hour": (new.max_per_hour or math.inf) > (old.max_per_hour or math.inf),
        "max_total_per_hour": (new.total_per_hour or math.inf) > (old.total_per_hour or math.inf),
    }
    if (was := _mode(old)) != (now := _mode(new)):
        yield f"mode: {was} → {now}", _MODES.index(now) > max(_MODES.index(was), _MODES.index("ask"))
    for option in TERMS_OPTIONS[2:]:
        for change, looser in _option_lines([option], terms_of(old), terms_of(new)):
            yield change, loosens.get(option.name, looser)
    if new.audience == Audience.ANYONE != old.audience:
        yield "can be asked for by anyone who reaches this node, and runs with your credentials", True


def _mode(tool: Capability) -> str:
    return f"{tool.mode}, auto up to {tool.auto_up_to}" if tool.auto_up_to else tool.mode


def _revision_lines(old: Revision, new: Revision) -> Iterator[Line]:
    yield "gets a new revision, so approvals that have not run are asked for again", False
    if old.letter != new.letter:
        yield f"letter: {old.letter} → {new.letter}", new.letter < old.letter
    elif old.confirmed != new.confirmed:
        yield f"letter: {'confirmed' if new.confirmed else 'no longer confirmed'}", False
    yield from setting_lines(new.kind, old.config, new.config)


def setting_lines(kind: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Line]:
    with suppress(NotReady):  # What a newer version stored cannot be compared.
        before, after = (without_plain_keys(kind_of(kind).shown(upgraded(kind, each))) for each in (old, new))
        yield from _option_lines(kind_of(kind).options, before, after)


def _option_lines(options: Sequence[Option], before: Settings, after: Settings) -> Iterator[Line]:
    before, after = only(before, options), only(after, options)
    for option in options:
        old, new = before.get(option.name), after.get(option.name)
        if old != new:
            yield (
                f"{option.cli_name}: {_shown(option, old)} → {_shown(option, new)}",
                option.loosens(old, new),
            )


def _shown(option: Option, value: Any) -> str:
    if option.kind == "flag" or value is None:
        return "yes" if value else "no" if option.kind == "flag" else "unset"
    if option.kind == "pem":
        return f"a certificate ({hashlib.sha256(value.encode()).hexdigest()[:8]})"
    if option.kind == "pairs":
        return " ".join(f"{name}={text}" for name, text in sorted(value.items()))
    if option.kind == "texts":
        return " ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)
