"""Routes for each person's agents, and the owners' for contacts and devices."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.terms import access_as_json
from autopilot.doors.api import shapes
from autopilot.doors.api.base import OwnerView
from autopilot.doors.api.plans import OwnSetupView, Planned, SetupView, fields_for
from autopilot.models import Role
from autopilot.peers.offers import fetch_offers
from autopilot.people.agents import AGENT_OPTIONS, PERSON, agent_as_json, agents_seen_by, find_agent
from autopilot.people.identities import NODE_OPTIONS, NODE_ROLES, find_identity, identities, node_as_json
from autopilot.setup import agents
from autopilot.setup.nodes import add_node, remove_node

_IDENTITY = {200: shapes.planned(shapes.IDENTITY)}
_CREDENTIALS = {200: shapes.planned(shapes.shape(id=shapes.TEXT, token=shapes.TEXT, mcp_url=shapes.TEXT))}


class AgentSettings(Planned, fields_for(AGENT_OPTIONS)):  # type: ignore[misc]
    pass


class NewAgent(AgentSettings, fields_for([PERSON], unsettable=False)):  # type: ignore[misc]
    name = serializers.CharField()


class NewNode(Planned, fields_for(NODE_OPTIONS, unsettable=False)):  # type: ignore[misc]
    card_or_address = serializers.CharField()
    role = serializers.ChoiceField([role.value for role in NODE_ROLES], default=Role.CONTACT.value)
    expected_id = serializers.CharField(required=False)


class Agents(OwnSetupView):
    @extend_schema(
        operation_id="listAgents", responses={200: shapes.shape(agents=shapes.list_of(shapes.IDENTITY))}
    )
    def get(self, request: Request) -> Response:
        """Without their tokens."""
        return Response({"agents": [agent_as_json(each) for each in agents_seen_by(self.caller)]})

    @extend_schema(operation_id="addAgent", request=NewAgent, responses=_CREDENTIALS)
    def post(self, request: Request) -> Response:
        """The token is shown this once."""
        asked = self.settings_from(NewAgent)
        return self.applied(agents.add_agent(asked["name"], asked, by=self.actor), asked)


class OneAgent(OwnSetupView):
    @extend_schema(
        operation_id="getAgent",
        responses={200: shapes.shape(**shapes.IDENTITY["properties"], tools=shapes.list_of(shapes.ACCESS))},
    )
    def get(self, request: Request, name: str) -> Response:
        """With the tools that it can call: in which mode, and why."""
        agent = find_agent(name, self.caller)
        return Response(
            agent_as_json(agent) | {"tools": access_as_json(agent, for_owner=self.caller.is_owner)}
        )

    @extend_schema(operation_id="changeAgent", request=AgentSettings, responses=_IDENTITY)
    def patch(self, request: Request, name: str) -> Response:
        """A field that is left out keeps its setting."""
        agent, asked = find_agent(name, self.caller), self.settings_from(AgentSettings)
        return self.applied(agents.change_agent(agent, asked, by=self.actor), asked)

    @extend_schema(operation_id="removeAgent", parameters=[Planned], responses=_IDENTITY)
    def delete(self, request: Request, name: str) -> Response:
        """Ends its token, its grants and its pending calls."""
        return self.applied(agents.remove_agent(find_agent(name, self.caller), by=self.actor))


class AgentToken(OwnSetupView):
    @extend_schema(operation_id="replaceAgentToken", request=Planned, responses=_CREDENTIALS)
    def post(self, request: Request, name: str) -> Response:
        """The old token stops working, and the new one is shown this once."""
        return self.applied(
            agents.replace_agent_token(find_agent(name, self.caller), by=self.actor),
            self.validated(Planned),
        )


class Nodes(SetupView):
    @extend_schema(
        operation_id="listNodes", responses={200: shapes.shape(nodes=shapes.list_of(shapes.IDENTITY))}
    )
    def get(self, request: Request) -> Response:
        """Contacts and the owner's other devices."""
        return Response({"nodes": [node_as_json(each) for each in identities(*NODE_ROLES)]})

    @extend_schema(operation_id="addNode", request=NewNode, responses=_IDENTITY)
    def post(self, request: Request) -> Response:
        """Add a contact or a device, and pin its keys."""
        asked = self.validated(NewNode)
        return self.applied(
            add_node(Role(asked["role"]), asked["card_or_address"], asked, by=self.actor), asked
        )


class OneNode(SetupView):
    @extend_schema(operation_id="removeNode", parameters=[Planned], responses=_IDENTITY)
    def delete(self, request: Request, name: str) -> Response:
        """It becomes a stranger, and loses every grant and pending call."""
        return self.applied(remove_node(find_identity(name, *NODE_ROLES), by=self.actor))


class Offers(OwnerView):
    @extend_schema(
        operation_id="listOffers", responses={200: shapes.shape(offers=shapes.list_of(shapes.OFFER))}
    )
    def get(self, request: Request, name: str) -> Response:
        """The tools that another node offers to this one."""
        offers = fetch_offers(find_identity(name, *NODE_ROLES))
        return Response({"offers": [offer.as_json() for offer in offers]})
