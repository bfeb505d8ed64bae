"""A person's own keys and sign-ins. Nobody else sets or reads them, an owner included."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from autopilot.errors import Invalid
from autopilot.models import Capability, Identity, Service, SignIn
from autopilot.models.capabilities import CapabilityQuerySet
from autopilot.models.sign_ins import PersonalKey
from autopilot.net import origin_of
from autopilot.people import audit
from autopilot.people.actors import Actor
from autopilot.people.persons import person_acting
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.sign_in import Begun, begin_sign_in
from autopilot.services.personal import SHARED_PART, Caller, for_person, seal_key
from autopilot.services.readiness import personal_problem
from autopilot.services.secrets import checked_secret, is_sendable
from autopilot.store import write
from autopilot.terms_version import terms_changed


@dataclass(frozen=True)
class OwnCredential:
    """What one person needs for the per-person tools of one service."""

    person: Identity
    service: Service
    endpoints: list[Endpoint]

    @property
    def origins(self) -> list[str]:
        return sorted({origin_of(each.connection.server) for each in self.endpoints})

    @property
    def unmet(self) -> list[tuple[Endpoint, str]]:
        """Each endpoint that it will not do for, and why."""
        caller = Caller(self.person.id, self.service.id)
        return [(each, why) for each in self.endpoints if (why := personal_problem(caller, each))]

    @property
    def kinds(self) -> set[str]:
        return {each.connection.auth.kind for each in self.endpoints}

    @property
    def is_stored(self) -> bool:
        keys = PersonalKey.objects.filter(person=self.person, service=self.service)
        sign_ins = SignIn.objects.filter(person=self.person, service=self.service)
        return keys.exists() or sign_ins.exclude(sealed_tokens=b"").exists()

    def as_json(self) -> dict[str, Any]:
        unmet = self.unmet
        return {
            "service": self.service.name,
            "auth": sorted(self.kinds),
            "servers": self.origins,
            "set": self.is_stored,
            "ready": not unmet,
            "problem": unmet[0][1] if unmet else None,
        }


def any_per_person() -> bool:
    return Service.objects.filter(settings__connection__per_person=True).exists()


def credentials_among(tools: CapabilityQuerySet, person: Identity) -> list[OwnCredential]:
    by_service: dict[Service, list[Capability]] = {}
    for tool in _per_person(tools):
        by_service.setdefault(tool.service, []).append(tool)  # type: ignore[arg-type]
    return [
        OwnCredential(person, service, [for_person(each, person.id) for each in _endpoints(its_tools)])
        for service, its_tools in sorted(by_service.items(), key=lambda each: each[0].name)
    ]


def set_key(own: OwnCredential, secret: str, *, by: Actor) -> None:
    origins = {origin_of(each.connection.server) for each in own.endpoints if not each.oauth}
    if not origins:
        raise Invalid(f"{own.service} takes a sign-in by OAuth, and no key. Sign in from the console.")
    secret = checked_secret("it", secret)
    if not is_sendable(secret):
        raise Invalid("A key is one line, with no invisible character.", code="bad_secret")
    if "basic" in own.kinds and ":" not in secret:
        raise Invalid(f"{own.service} uses HTTP Basic. Give USER:PASSWORD.", code="bad_secret")
    with write():
        person = _own(own, by)
        for origin in origins:
            key = PersonalKey.objects.get_or_create(person=person, service=own.service, origin=origin)[0]
            key.sealed = seal_key(key, secret)
            key.save()
        audit.record(by, "credential.set", own.service)
        terms_changed()


def begin_own_sign_in(own: OwnCredential, redirect_uri: str, *, by: Actor) -> Begun:
    endpoint = next((each for each in (*(at for at, _ in own.unmet), *own.endpoints) if each.oauth), None)
    if endpoint is None:
        raise Invalid(f"{own.service} takes a key, and has no sign-in.", code="not_oauth")
    with write():
        owned = {"person": _own(own, by), "service": own.service}
        SignIn.objects.get_or_create(id=endpoint.client.sign_in, defaults=owned)
    return begin_sign_in(endpoint, redirect_uri, by=by)


def remove_credential(own: OwnCredential, *, by: Actor) -> None:
    with write():
        for model in (PersonalKey, SignIn):
            model.objects.filter(person=_own(own, by), service=own.service).delete()
        audit.record(by, "credential.remove", own.service)
        terms_changed()


def drop_unused_credentials(service: Service) -> None:
    """Those for a server or a client that the service has left. Call inside `write()`."""
    keys = PersonalKey.objects.filter(service=service.id)
    sign_ins = SignIn.objects.filter(service=service.id).exclude(person=None)
    if not (keys.exists() or sign_ins.exists()):
        return
    used = _endpoints(_per_person(Capability.objects.shared().filter(service=service.id)))
    keys.exclude(origin__in=[origin_of(each.connection.server) for each in used if not each.oauth]).delete()
    for each in filter(None, (each.oauth for each in used)):
        sign_ins = sign_ins.exclude(id__startswith=each.sign_in[:SHARED_PART])
    sign_ins.delete()


def _per_person(tools: CapabilityQuerySet) -> CapabilityQuerySet:
    return tools.filter(revision__config__connection__per_person=True).for_listing()


def _endpoints(tools: Iterable[Capability]) -> list[Endpoint]:
    return list({repr(at): at for each in tools if (at := Endpoint.of(each.revision))}.values())


def _own(own: OwnCredential, by: Actor) -> Identity:
    person = person_acting(by.now())
    assert person == own.person, "a door finds only its actor's own"
    return person
