"""Routes for people, and for each person's own credentials and notifications."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from autopilot.access.credentials import credentials_of, find_credential
from autopilot.doors.api.base import OwnerView, PersonView, StrictSerializer
from autopilot.doors.api.node import Notifications, change_notifications
from autopilot.doors.api.plans import OwnSetupView, Planned, SetupView, fields_for
from autopilot.doors.api.shapes import ANY, FLAG, TEXT, list_of, maybe, planned, shape
from autopilot.invocations import links, notifications
from autopilot.models.capabilities import LETTERS
from autopilot.people.login_links import give_login_link
from autopilot.people.persons import PERSON_OPTIONS, find_person, people, person_as_json
from autopilot.services.own_credentials import remove_credential, set_key
from autopilot.setup import persons
from autopilot.setup.agents import person_named
from autopilot.store import write

_PERSON = shape(id=TEXT, name=TEXT, role=TEXT, agents=list_of(TEXT))
_ME = {200: shape(**_PERSON["properties"], notifications=ANY, decision_links=maybe(TEXT))}
_CREDENTIAL = shape(service=TEXT, servers=list_of(TEXT), set=FLAG, ready=FLAG, problem=maybe(TEXT))


class PersonSettings(Planned, fields_for(PERSON_OPTIONS)):  # type: ignore[misc]
    pass


class NewPerson(PersonSettings):
    name = serializers.CharField()


class OwnSettings(StrictSerializer):
    notifications = Notifications(required=False, allow_null=True, help_text="Null is off.")
    decision_links = serializers.ChoiceField(
        LETTERS, required=False, allow_null=True, help_text="Null is off."
    )


class OwnKey(StrictSerializer):
    secret = serializers.CharField(help_text="For HTTP Basic, USER:PASSWORD.")


class People(SetupView):
    @extend_schema(operation_id="listPeople", responses={200: shape(people=list_of(_PERSON))})
    def get(self, request: Request) -> Response:
        """Without their tokens."""
        return Response({"people": [person_as_json(each) for each in people()]})

    @extend_schema(
        operation_id="addPerson",
        request=NewPerson,
        responses={200: planned(shape(id=TEXT, token=TEXT, link=TEXT))},
    )
    def post(self, request: Request) -> Response:
        """Their token and a sign-in link are shown this once."""
        asked = self.settings_from(NewPerson)
        return self.applied(persons.add_person(asked["name"], asked, by=self.actor), asked)


class OnePerson(SetupView):
    @extend_schema(operation_id="changePerson", request=PersonSettings, responses={200: planned(_PERSON)})
    def patch(self, request: Request, name: str) -> Response:
        """A field that is left out keeps its setting."""
        person, asked = find_person(name), self.settings_from(PersonSettings)
        return self.applied(persons.change_person(person, asked, by=self.actor), asked)

    @extend_schema(operation_id="removePerson", parameters=[Planned], responses={200: planned(_PERSON)})
    def delete(self, request: Request, name: str) -> Response:
        """Ends their sessions, token, agents, credentials and pending calls."""
        return self.applied(persons.remove_person(find_person(name), by=self.actor))


class PersonToken(OwnSetupView):
    @extend_schema(
        operation_id="replacePersonToken", request=Planned, responses={200: planned(shape(token=TEXT))}
    )
    def post(self, request: Request, name: str) -> Response:
        """Your own, or as an owner anyone's. The old token stops working."""
        replacing = persons.replace_person_token(person_named({"person": name}, self.actor), by=self.actor)
        return self.applied(replacing, self.validated(Planned))


class PersonLogin(OwnerView):
    @extend_schema(operation_id="newSignInLink", request=None, responses={200: shape(link=TEXT)})
    def post(self, request: Request, name: str) -> Response:
        """A one-time link that signs this person in to the console."""
        return Response({"link": give_login_link(find_person(name), by=self.actor)})


class Me(PersonView):
    @extend_schema(operation_id="getMe", responses=_ME)
    def get(self, request: Request) -> Response:
        """The person whose token this is, and where their notifications go."""
        own = {
            "notifications": notifications.notifications_as_json(self.caller),
            "decision_links": links.links_up_to(self.caller),
        }
        return Response(person_as_json(self.caller) | own)

    @extend_schema(operation_id="changeMe", request=OwnSettings, responses=_ME)
    def patch(self, request: Request) -> Response:
        """A field that is left out keeps its setting."""
        asked = self.validated(OwnSettings)
        with write():
            change_notifications(asked, self.actor)
        return self.get(request)


class Credentials(PersonView):
    @extend_schema(operation_id="listCredentials", responses={200: shape(credentials=list_of(_CREDENTIAL))})
    def get(self, request: Request) -> Response:
        """The services that take a credential of your own. Never its value."""
        return Response({"credentials": [each.as_json() for each in credentials_of(self.caller)]})


class OneCredential(PersonView):
    @extend_schema(operation_id="setCredential", request=OwnKey, responses={200: _CREDENTIAL})
    def put(self, request: Request, service: str) -> Response:
        """Your own key. The calls that waited for it go on."""
        own = find_credential(service, self.caller)
        set_key(own, self.validated(OwnKey)["secret"], by=self.actor)
        return Response(own.as_json())

    @extend_schema(operation_id="removeCredential", responses={200: _CREDENTIAL})
    def delete(self, request: Request, service: str) -> Response:
        """Your key or sign-in. Your calls then wait for another."""
        own = find_credential(service, self.caller)
        remove_credential(own, by=self.actor)
        return Response(own.as_json())
