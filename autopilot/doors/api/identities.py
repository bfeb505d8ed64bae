"""The owner's routes for agents, contacts and devices."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.doors.api import shapes
from autopilot.doors.api.base import OwnerView, StrictSerializer
from autopilot.models import Role
from autopilot.models.identities import ToolList
from autopilot.peers import contacts
from autopilot.peers.offers import fetch_offers
from autopilot.people.audit import LOCAL_API
from autopilot.people.identities import find_identity, identities
from autopilot.setup import agents

_IDENTITY = {200: shapes.IDENTITY}


class AgentSettings(StrictSerializer):
    tool_list = serializers.ChoiceField(ToolList.values, required=False)
    may_use_contacts = serializers.BooleanField(required=False)


class NewAgent(AgentSettings):
    name = serializers.CharField()


class NewNode(StrictSerializer):
    card_or_address = serializers.CharField()
    role = serializers.ChoiceField([role.value for role in contacts.NODE_ROLES], default=Role.CONTACT.value)
    name = serializers.CharField(required=False)
    url = serializers.CharField(required=False, help_text="Where it is, if not where its card says.")
    expected_id = serializers.CharField(required=False)
    allow_private_network = serializers.BooleanField(default=False)


class Agents(OwnerView):
    @extend_schema(
        operation_id="listAgents", responses={200: shapes.shape(agents=shapes.list_of(shapes.IDENTITY))}
    )
    def get(self, request: Request) -> Response:
        """Without their tokens."""
        return Response({"agents": [agents.agent_as_json(each) for each in identities(Role.AGENT)]})

    @extend_schema(
        operation_id="addAgent",
        request=NewAgent,
        responses={200: shapes.shape(id=shapes.TEXT, token=shapes.TEXT, mcp_url=shapes.TEXT)},
    )
    def post(self, request: Request) -> Response:
        """The token is shown this once."""
        return Response(
            agents.credentials_as_json(*agents.add_agent(**self.validated(NewAgent), by=LOCAL_API))
        )


class OneAgent(OwnerView):
    @extend_schema(operation_id="changeAgent", request=AgentSettings, responses=_IDENTITY)
    def patch(self, request: Request, name: str) -> Response:
        """A field that is left out keeps its setting."""
        agent = find_identity(name, Role.AGENT)
        agents.change_agent(agent, **self.validated(AgentSettings), by=LOCAL_API)
        return Response(agents.agent_as_json(agent))

    @extend_schema(operation_id="removeAgent", responses=_IDENTITY)
    def delete(self, request: Request, name: str) -> Response:
        """Ends its token, its grants and its pending calls."""
        agent = find_identity(name, Role.AGENT)
        agents.remove_agent(agent, by=LOCAL_API)
        return Response(agents.agent_as_json(agent))


class Nodes(OwnerView):
    @extend_schema(
        operation_id="listNodes", responses={200: shapes.shape(nodes=shapes.list_of(shapes.IDENTITY))}
    )
    def get(self, request: Request) -> Response:
        """Contacts and the owner's other devices."""
        return Response({"nodes": [contacts.node_as_json(each) for each in identities(*contacts.NODE_ROLES)]})

    @extend_schema(operation_id="addNode", request=NewNode, responses=_IDENTITY)
    def post(self, request: Request) -> Response:
        """Add a contact or a device, and pin its keys."""
        asked = self.validated(NewNode)
        node = contacts.add_node(Role(asked.pop("role")), asked.pop("card_or_address"), **asked, by=LOCAL_API)
        return Response(contacts.node_as_json(node))


class OneNode(OwnerView):
    @extend_schema(operation_id="removeNode", responses=_IDENTITY)
    def delete(self, request: Request, name: str) -> Response:
        """It becomes a stranger, and loses every grant."""
        node = find_identity(name, *contacts.NODE_ROLES)
        contacts.remove_node(node, by=LOCAL_API)
        return Response(contacts.node_as_json(node))


class Offers(OwnerView):
    @extend_schema(
        operation_id="listOffers", responses={200: shapes.shape(offers=shapes.list_of(shapes.OFFER))}
    )
    def get(self, request: Request, name: str) -> Response:
        """The tools that another node offers to this one."""
        offers = fetch_offers(find_identity(name, *contacts.NODE_ROLES))
        return Response({"offers": [offer.as_json() for offer in offers]})
