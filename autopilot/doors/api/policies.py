"""The owner's routes for policies, grants, secrets and the audit trail."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access import grants
from autopilot.access.capabilities import find_capabilities
from autopilot.access.policies import PolicyChange, policy_as_json, secrets_as_json, set_policy
from autopilot.doors.api import shapes
from autopilot.doors.api.base import OwnerView, StrictSerializer
from autopilot.doors.api.invocations import Page
from autopilot.models import Audience, AuditEntry, Capability, Grant, Mode
from autopilot.models.capabilities import LETTERS
from autopilot.people.audit import LOCAL_API, entry_as_json
from autopilot.people.identities import find_identity
from autopilot.services import secrets

_POLICIES = {200: shapes.shape(capabilities=shapes.list_of(shapes.POLICY))}
_GRANTS = {200: shapes.shape(grants=shapes.list_of(shapes.GRANT))}


class Selection(StrictSerializer):
    tags = serializers.ListField(child=serializers.CharField(), default=list)
    letters = serializers.ListField(child=serializers.ChoiceField(LETTERS), default=list)


class PolicyFields(StrictSerializer):
    """A field that is left out keeps its setting."""

    mode = serializers.ChoiceField(Mode.values, required=False)
    auto_up_to = serializers.ChoiceField(["r", "w"], required=False)
    access = serializers.ChoiceField(Audience.values, required=False, source="audience")
    max_concurrent = serializers.IntegerField(required=False)
    max_per_hour = serializers.IntegerField(required=False)
    max_total_per_hour = serializers.IntegerField(required=False)
    timeout = serializers.FloatField(required=False)
    expires_after = serializers.IntegerField(required=False)


class PolicyUpdate(Selection, PolicyFields):
    pass


class Holder(Selection):
    holder = serializers.CharField(help_text="The name or id of an agent, contact, device or stranger.")


class NewGrant(Holder):
    ask = serializers.BooleanField(default=False, help_text="Hold the holder to Ask, whatever the mode.")
    days = serializers.IntegerField(required=False)


class SecretValue(StrictSerializer):
    value = serializers.CharField(write_only=True)


class Capabilities(OwnerView):
    @extend_schema(operation_id="listCapabilities", responses=_POLICIES)
    def get(self, request: Request) -> Response:
        """Every shared tool, with its policy and readiness."""
        return _policies(list(Capability.objects.shared().for_listing()))


class Policy(OwnerView):
    @extend_schema(operation_id="getPolicy", responses=_POLICIES)
    def get(self, request: Request, name: str) -> Response:
        """`name` is a tool, or an API for all of its tools."""
        return _policies(find_capabilities(name))

    @extend_schema(operation_id="setPolicy", request=PolicyUpdate, responses=_POLICIES)
    def patch(self, request: Request, name: str) -> Response:
        """`name` is a tool, or an API for all of its tools."""
        asked = self.validated(PolicyUpdate)
        capabilities = _selected(name, asked)
        set_policy(capabilities, PolicyChange(**asked), by=LOCAL_API)
        return _policies(capabilities)


class Grants(OwnerView):
    @extend_schema(operation_id="listGrants", responses=_GRANTS)
    def get(self, request: Request, name: str) -> Response:
        """The grants on a tool, or on all tools of an API."""
        return _grants(grants.grants_on(find_capabilities(name)))

    @extend_schema(operation_id="giveGrant", request=NewGrant, responses=_GRANTS)
    def post(self, request: Request, name: str) -> Response:
        """Give a grant by hand."""
        asked = self.validated(NewGrant)
        holder = find_identity(asked.pop("holder"))
        given = grants.give_grants(_selected(name, asked), holder, by=LOCAL_API, **asked)
        return _grants(given)


class Revocations(OwnerView):
    @extend_schema(operation_id="revokeGrant", request=Holder, responses=_GRANTS)
    def post(self, request: Request, name: str) -> Response:
        """Bar a holder, whatever the audience."""
        asked = self.validated(Holder)
        revoked = grants.revoke_grants(_selected(name, asked), find_identity(asked["holder"]), by=LOCAL_API)
        return _grants(revoked)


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


class OneSecret(OwnerView):
    _ANSWER = {200: shapes.shape(name=shapes.TEXT, set=shapes.FLAG)}

    @extend_schema(operation_id="setSecret", request=SecretValue, responses=_ANSWER)
    def put(self, request: Request, name: str) -> Response:
        """Store a value in provider-secrets.env."""
        secrets.set_secret(name, self.validated(SecretValue)["value"], by=LOCAL_API)
        return Response({"name": name, "set": True})

    @extend_schema(operation_id="removeSecret", responses=_ANSWER)
    def delete(self, request: Request, name: str) -> Response:
        """Take a value out of provider-secrets.env."""
        secrets.remove_secret(name, by=LOCAL_API)
        return Response({"name": name, "set": not secrets.missing_secrets([name])})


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


def _selected(name: str, asked: dict[str, Any]) -> list[Capability]:
    return find_capabilities(name, tags=asked.pop("tags"), letters=asked.pop("letters"))


def _policies(capabilities: list[Capability]) -> Response:
    return Response({"capabilities": [policy_as_json(each) for each in capabilities]})


def _grants(rows: list[Grant]) -> Response:
    return Response({"grants": [grants.grant_as_json(each) for each in rows]})
