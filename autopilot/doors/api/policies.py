"""The owner's routes for policies, grants, secrets and the audit trail."""

from collections.abc import Iterable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.policies import TERMS_OPTIONS, policy_as_json, secrets_as_json
from autopilot.access.selection import Chosen, choose_tools
from autopilot.access.terms import grants_as_json
from autopilot.doors.api import shapes
from autopilot.doors.api.base import OwnerView
from autopilot.doors.api.invocations import Page
from autopilot.doors.api.plans import Planned, SetupView, fields_for
from autopilot.models import AuditEntry, Capability
from autopilot.models.capabilities import LETTERS
from autopilot.people.audit import entry_as_json
from autopilot.people.identities import find_identity
from autopilot.setup.grants import GRANT_OPTIONS, ONLY, give_grants, revoke_grants
from autopilot.setup.secrets import remove_secret, set_secret
from autopilot.setup.services import remove_tools
from autopilot.setup.terms import set_terms

_POLICIES = shapes.shape(capabilities=shapes.list_of(shapes.POLICY))
_GRANTS = shapes.shape(grants=shapes.list_of(shapes.GRANT))


class Selection(Planned):
    tags = serializers.ListField(child=serializers.CharField(), default=list)
    letters = serializers.ListField(child=serializers.ChoiceField(LETTERS), default=list)


class PolicyUpdate(Selection, fields_for(TERMS_OPTIONS)):  # type: ignore[misc]
    """A field that is left out keeps its setting."""


class Holder(Selection):
    holder = serializers.CharField(help_text="The name or id of an agent, contact, device or stranger.")


class NewGrant(Holder, fields_for([*GRANT_OPTIONS, ONLY], unsettable=False)):  # type: ignore[misc]
    pass


class SecretValue(Planned):
    value = serializers.CharField(write_only=True)


class Capabilities(OwnerView):
    @extend_schema(operation_id="listCapabilities", responses={200: _POLICIES})
    def get(self, request: Request) -> Response:
        """Every shared tool, with its policy and readiness."""
        return _policies(Capability.objects.shared().for_listing())


class OneCapability(SetupView):
    @extend_schema(operation_id="removeCapability", parameters=[Planned], responses={200: shapes.REMOVED})
    def delete(self, request: Request, name: str) -> Response:
        """Stop sharing a tool of any kind, or all of a service's."""
        return self.applied(remove_tools(choose_tools(name), by=self.actor))


class Policy(SetupView):
    @extend_schema(operation_id="getPolicy", responses={200: _POLICIES})
    def get(self, request: Request, name: str) -> Response:
        """`name` is a tool, or an API for all of its tools."""
        return _policies(choose_tools(name).tools)

    @extend_schema(operation_id="setPolicy", request=PolicyUpdate, responses={200: shapes.planned(_POLICIES)})
    def patch(self, request: Request, name: str) -> Response:
        """`name` is a tool, or an API for all of its tools."""
        asked = self.settings_from(PolicyUpdate)
        return self.applied(set_terms(_chosen(name, asked), asked, by=self.actor), asked)


class Grants(SetupView):
    @extend_schema(operation_id="listGrants", responses={200: _GRANTS})
    def get(self, request: Request, name: str) -> Response:
        """The grants on a tool, or on all tools of an API."""
        return Response({"grants": grants_as_json(choose_tools(name).tools)})

    @extend_schema(operation_id="giveGrant", request=NewGrant, responses={200: shapes.planned(_GRANTS)})
    def post(self, request: Request, name: str) -> Response:
        """Give a grant by hand."""
        asked = self.validated(NewGrant)
        return self.applied(
            give_grants(_chosen(name, asked), find_identity(asked["holder"]), asked, by=self.actor), asked
        )


class Revocations(SetupView):
    @extend_schema(operation_id="revokeGrant", request=Holder, responses={200: shapes.planned(_GRANTS)})
    def post(self, request: Request, name: str) -> Response:
        """Bar a holder, whatever the audience."""
        asked = self.validated(Holder)
        return self.applied(
            revoke_grants(_chosen(name, asked), find_identity(asked["holder"]), by=self.actor), asked
        )


class Secrets(OwnerView):
    @extend_schema(
        operation_id="listSecrets",
        responses={
            200: shapes.shape(secrets=shapes.list_of(shapes.shape(name=shapes.TEXT, set=shapes.FLAG)))
        },
    )
    def get(self, request: Request) -> Response:
        """Names only. No route gives a value back."""
        return Response({"secrets": secrets_as_json()})


class OneSecret(SetupView):
    _ANSWER = {200: shapes.planned(shapes.shape(name=shapes.TEXT, set=shapes.FLAG))}

    @extend_schema(operation_id="setSecret", request=SecretValue, responses=_ANSWER)
    def put(self, request: Request, name: str) -> Response:
        """Store a value in provider-secrets.env."""
        asked = self.validated(SecretValue)
        return self.applied(set_secret(name, asked["value"], by=self.actor), asked)

    @extend_schema(operation_id="removeSecret", parameters=[Planned], responses=_ANSWER)
    def delete(self, request: Request, name: str) -> Response:
        """Take a value out of provider-secrets.env."""
        return self.applied(remove_secret(name, by=self.actor))


class Audit(OwnerView):
    @extend_schema(
        operation_id="getAuditTrail",
        parameters=[Page],
        responses={200: shapes.shape(entries=shapes.list_of(shapes.AUDIT_ENTRY))},
    )
    def get(self, request: Request) -> Response:
        """Who decided what, the newest first."""
        limit = self.validated(Page, request.query_params)["limit"]
        return Response(
            {"entries": [entry_as_json(each) for each in AuditEntry.objects.order_by("-id")[:limit]]}
        )


def _chosen(name: str, asked: dict[str, Any]) -> Chosen:
    return choose_tools(name, tags=asked["tags"], letters=asked["letters"])


def _policies(tools: Iterable[Capability]) -> Response:
    return Response({"capabilities": list(map(policy_as_json, tools))})
