"""A person lets an MCP client act as an agent of theirs."""

import re
from itertools import count

from autopilot.models import Identity, OAuthClient, Role
from autopilot.options import Settings
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.clients import OTHER_CLIENT
from autopilot.people.consents import is_signed_in, sign_out
from autopilot.people.identities import identities
from autopilot.people.persons import agents_of, belonging_to, person_acting
from autopilot.setup.agents import add_agent, change_agent
from autopilot.setup.plans import Action, Report


def earlier_agents(client: OAuthClient, *, by: Actor) -> list[Identity]:
    """Those that this person made for this client, the latest first."""
    return list(agents_of(person_acting(by)).filter(consent__client=client.id).order_by("-consent__given_at"))


def suggested_agent(client: OAuthClient, *, by: Actor) -> Identity:
    """One whose client was signed out, so that its grants, bars and rules go on holding. Or else unsaved."""
    for agent in earlier_agents(client, by=by):
        if not is_signed_in(agent):
            return agent
    stem = " ".join(re.findall(r"[A-Za-z0-9]+", client.name))[:40].strip() or "client"
    taken = {name.lower() for name in identities().values_list("name", flat=True)}
    names = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    name = next(name for name in names if name.lower() not in taken)
    return Identity(role=Role.AGENT, name=name, up_to="r", **belonging_to(person_acting(by)))


def give_consent(client: OAuthClient, name: str, ceiling: Settings, *, by: Actor) -> Action:
    """Adds an agent without a fixed token, or goes on with this client's earlier one of that name."""

    def make() -> Report:
        agent = next(
            (each for each in earlier_agents(client, by=by) if each.name.lower() == name.lower()), None
        )
        if agent:
            sign_out(agent, "it was given consent anew", by=by)
            report = change_agent(agent, {**ceiling, "unset": list(ceiling)}, by=by).make()
        else:
            report = add_agent(name, {**ceiling, "client": OTHER_CLIENT}, by=by).make()
            Identity.objects.filter(id=report["id"]).update(token_hash=None)
        audit.record(by, "client.consent", report["name"], client=client.name, client_id=client.id, **ceiling)
        return {"id": report["id"]}

    return Action(by, make, person_id=person_acting(by).id)
