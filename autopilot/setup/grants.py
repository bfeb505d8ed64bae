"""Giving grants by hand, and barring."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils import timezone

from autopilot.access.grants import issue, revoke, withdraw_grants
from autopilot.access.selection import Chosen, tools_of
from autopilot.access.terms import grants_as_json
from autopilot.models import Capability, Grant, Identity
from autopilot.models.capabilities import Bar
from autopilot.options import Option, Settings, merged
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.setup.plans import Action, Report

GRANT_OPTIONS = (
    Option("ask", "flag", "Always ask me about their calls, whatever the mode"),
    Option("days", "integer", "For how many days", "By default it lasts until revoked.", range=(1, 3650)),
)
ONLY = Option(
    "only", "flag", "Only these", "Bar them from the service's other tools, and from its later ones."
)


def give_grants(chosen: Chosen, holder: Identity, given: Settings, *, by: Actor) -> Action:
    """Grants outlive a narrowing of the audience, and make an exception to a bar on the whole service."""
    asked = merged({}, given, [*GRANT_OPTIONS, ONLY])

    def make() -> Report:
        tools, service = chosen.current(), chosen.service.name
        if asked.get("only"):
            bar(holder, service, None)
        elif chosen.whole:
            holder.bars.filter(service=service, operation="").delete()
        grant(holder, tools, asked)
        audit.record(by, "grant.give", holder, tools=[each.tool for each in tools], **asked)
        return {"grants": grants_as_json(tools, holder)}

    return Action(by, make)


def revoke_grants(chosen: Chosen, holder: Identity, *, by: Actor) -> Action:
    """Bars `holder` whatever the audience, and ends its pending calls."""

    def make() -> Report:
        tools = chosen.current()
        bar(holder, chosen.service.name, None if chosen.whole else tools)
        audit.record(by, "grant.revoke", holder, tools=[each.tool for each in tools])
        return {"grants": grants_as_json(tools, holder)}

    return Action(by, make)


def grant(holder: Identity, tools: Sequence[Capability], given: Settings) -> None:
    """Tools of one service. Call inside an action."""
    expires_at = timezone.now() + timedelta(days=given["days"]) if "days" in given else None
    holder.bars.filter(
        service=str(tools[0].service), operation__in=[each.operation for each in tools]
    ).delete()
    for each in _grants_of(holder, tools):
        each.ask = bool(given.get("ask"))
        issue(each, by_hand=True, expires_at=expires_at)


def bar(holder: Identity, service: str, tools: Sequence[Capability] | None) -> None:
    """With None, from the whole service. Call inside an action."""
    for operation in [""] if tools is None else [each.operation for each in tools]:
        Bar.objects.get_or_create(holder=holder, service=service, operation=operation)
    tools = tools_of(service) if tools is None else tools
    for each in _grants_of(holder, tools):
        revoke(each, "revoked by the provider")
    withdraw_grants(
        Grant.objects.filter(holder__person=holder, capability__in=tools), "revoked by the provider"
    )


def _grants_of(holder: Identity, tools: Sequence[Capability]) -> list[Grant]:
    known = {each.capability_id: each for each in Grant.objects.filter(holder=holder, capability__in=tools)}
    return [known.get(each.id) or Grant(capability=each, holder=holder) for each in tools]
