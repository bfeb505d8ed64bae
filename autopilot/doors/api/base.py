"""What every API view shares: tokens, strict JSON, and errors with a stable code."""

from collections.abc import Mapping
from typing import IO, Any

from django.core.exceptions import SuspiciousOperation
from django.db import Error
from django.http import Http404
from rest_framework import exceptions, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from autopilot.errors import BnwError, Forbidden, Invalid, NotFound, TooLarge, Unauthenticated
from autopilot.models import Identity
from autopilot.people.actors import Actor
from autopilot.people.tokens import authenticate
from autopilot.schemas import read_json
from autopilot.schemas.values import MAX_NESTING
from autopilot.store import is_outage, unavailable
from autopilot.text import shorten, size_in_words, suggestion


class BearerToken(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Identity]:
        return None, authenticate(request.headers.get("Authorization", ""))


class StrictJson(BaseParser):
    media_type = "application/json"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        # An input lies inside the body, and is held to its own limit there, as in every other door.
        return read_json(stream.read(), what="The request's body", nesting=2 * MAX_NESTING)


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses unknown fields: a mistyped limit must not pass for one that was left out."""

    def to_internal_value(self, data: Any) -> Any:
        for name in data if isinstance(data, Mapping) else ():
            if name not in self.fields:
                raise Invalid(f"There is no field {shorten(name, 80)}.{suggestion(name, self.fields)}")
        return super().to_internal_value(data)


class CallerView(APIView):
    """For people and for agents."""

    authentication_classes = [BearerToken]
    parser_classes = [StrictJson]
    max_body_bytes = 256 << 10

    @property
    def caller(self) -> Identity:
        assert isinstance(self.request.auth, Identity)
        return self.request.auth

    @property
    def actor(self) -> Actor:
        return Actor.of(self.caller, "API")

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if int(request.META.get("CONTENT_LENGTH") or 0) > self.max_body_bytes:
            raise TooLarge(f"The request's body is over the limit of {size_in_words(self.max_body_bytes)}.")

    def validated(self, serializer: type[serializers.Serializer[Any]], data: Any = None) -> dict[str, Any]:
        """The request's body, or `data`, as the serializer reads it."""
        checked = serializer(data=self.request.data if data is None else data)
        checked.is_valid(raise_exception=True)
        return dict(checked.validated_data)


class PersonView(CallerView):
    """For any person. It must show each only what is theirs."""

    def check_permissions(self, request: Request) -> None:
        if not self.caller.is_person:
            raise Forbidden("Only the owner's token, or another person's, can do this.")


class OwnerView(PersonView):
    def check_permissions(self, request: Request) -> None:
        """Reading needs no action, so it is checked here."""
        if not self.caller.is_owner:
            raise Forbidden("Only the owner's token can do this.")


def handle_exception(exception: Exception, _context: Mapping[str, Any]) -> Response | None:
    error = _as_bnw_error(exception)
    if error is None:
        return None
    status = exception.status_code if isinstance(exception, exceptions.APIException) else error.http_status
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthenticated) else None
    return Response({"error": error.as_json()}, status=status, headers=headers)


def _as_bnw_error(exception: Exception) -> BnwError | None:
    match exception:
        case BnwError():
            return exception
        case Error() if is_outage(exception):
            return unavailable(exception)
        case Http404():
            return NotFound("There is no such route. /api/v1/openapi.json lists them.")
        case SuspiciousOperation():
            return Invalid("The request is malformed, or has too many fields.")
        case exceptions.ValidationError():
            return Invalid(" ".join(_complaints(exception.detail)))
        case exceptions.UnsupportedMediaType():
            return Invalid(
                "Send the body with `Content-Type: application/json`.", code=exception.default_code
            )
        case exceptions.APIException():
            return Invalid(str(exception.detail), code=exception.default_code)
    return None


def _complaints(detail: Any, field: str = "") -> list[str]:
    if isinstance(detail, dict):
        paths = {key: field if key == "non_field_errors" else f"{field}.{key}".lstrip(".") for key in detail}
        return [line for key, inner in detail.items() for line in _complaints(inner, paths[key])]
    if isinstance(detail, list):
        return [line for inner in detail for line in _complaints(inner, field)]
    return [f"{field}: {detail}" if field else str(detail)]
