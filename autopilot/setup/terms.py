"""Changing the mode, audience and limits of tools."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from autopilot.access.backend import readiness_of
from autopilot.access.grants import withdraw_grants_outside_audience
from autopilot.access.policies import TERMS_OPTIONS, policy_as_json, terms_of
from autopilot.access.selection import Chosen
from autopilot.errors import Invalid, NotReady
from autopilot.models import Capability, Mode, WaitingFor
from autopilot.options import Settings, merged
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.setup.plans import Action, Report


def set_terms(chosen: Chosen, given: Settings, *, by: Actor) -> Action:
    def make() -> Report:
        change_terms(chosen.current(), given, by=by)
        return {"capabilities": [policy_as_json(each) for each in chosen.current()]}

    return Action(by, make)


def change_terms(
    tools: Sequence[Capability], given: Settings, *, by: Actor, check_ready: bool = True
) -> None:
    """The objects passed in are updated too. Call inside an action."""
    fields = _fields(given)
    if not (fields and tools):
        return
    if check_ready and fields.get("mode") in (Mode.ASK, Mode.AUTO):
        for tool in tools:
            _check_ready(tool, fields["mode"])
    ids = (tool.id for tool in tools)
    while batch := list(islice(ids, 500)):
        Capability.objects.filter(id__in=batch).update(**fields)
    if "audience" in fields:
        withdraw_grants_outside_audience()
    subject = tools[0] if len(tools) == 1 else tools[0].service
    audit.record(by, "policy", subject, tools=[each.tool for each in tools], **fields)
    for tool in tools:
        vars(tool).update(fields)


def _fields(given: Settings) -> dict[str, Any]:
    defaults = terms_of(Capability()) | {"auto_up_to": ""}
    unset = {
        each.name: defaults.get(each.name) for each in TERMS_OPTIONS if each.name in given.get("unset", ())
    }
    stated = merged({}, given, TERMS_OPTIONS)
    if "auto_up_to" in stated and stated.setdefault("mode", Mode.ASK.value) != Mode.ASK:
        raise Invalid("auto-up-to goes with the mode ask: calls up to that letter run, the rest asks you.")
    fields = unset | stated
    if "mode" in fields:
        fields.setdefault("auto_up_to", "")  # Whoever says "ask" and no more means: ask about everything.
    return {"audience" if name == "access" else name: value for name, value in fields.items()}


def _check_ready(tool: Capability, mode: str) -> None:
    readiness = readiness_of(tool.revision)
    # A sign-in can lapse at any time, so a missing one only makes calls wait.
    if readiness.waiting_for not in (None, WaitingFor.SIGN_IN):
        raise NotReady(f"{tool.tool} cannot be set to {mode} yet. {readiness.problem}")
