"""Which connected API a sharing belongs to."""

import re

from django.utils.text import slugify

from autopilot.errors import Conflict
from autopilot.models import Service
from autopilot.options import Settings, only
from autopilot.services.auth_options import AUTH_OPTIONS
from autopilot.services.connection import Connection
from rest_tools.documents.changes import is_version_of
from rest_tools.models import KIND, StoredDocument
from rest_tools.sharing.settings import normal_server

_DEFAULT_NAME_LENGTH = 24
_FILLER = re.compile(r"apis?|rest|the|web|v?\d+")


def api_name(stored: StoredDocument, declared_server: str, given: Settings) -> str:
    """For a sharing without `--name`: the API connected from this document and server, or a free name."""
    default = _default_name(stored.title)
    services = list(Service.objects.order_by("name"))
    has_server = bool(declared_server or given.get("server"))
    fitting = [
        service.name
        for service in services
        if service.kind == KIND
        and _same_server(service, declared_server, given)
        and (is_version_of(service, stored) or (has_server and service.settings["title"] == stored.title))
        and not (service.settings["named"] and _other_credentials(service, given))
    ]
    unnamed = [each.name for each in services if each.name in fitting and not each.settings["named"]]
    if len(fitting) == 1 or len(unnamed) == 1:
        return (unnamed or fitting)[0]
    if fitting:
        raise Conflict(
            f"This API is connected as {' and '.join(fitting)}. Choose with --name.", code="ambiguous"
        )
    taken = {service.name for service in services}
    numbered = (f"{default}-{number}" for number in range(2, len(taken) + 3))
    return next(name for name in (default, *numbered) if name not in taken)


def _default_name(title: str) -> str:
    words = slugify(title.replace(".", " ").replace("_", " ")).split("-")
    name, *rest = [word for word in words if not _FILLER.fullmatch(word)] or words
    for word in rest:
        if len(f"{name}-{word}") > _DEFAULT_NAME_LENGTH:
            break
        name += f"-{word}"
    return name[:_DEFAULT_NAME_LENGTH] or "api"


def _same_server(service: Service, declared_server: str, given: Settings) -> bool:
    if given.get("server"):
        return bool(service.settings["connection"]["server"] == normal_server(given["server"]))
    return bool(service.settings["declared_server"] == declared_server)


def _other_credentials(service: Service, given: Settings) -> bool:
    """An API that its owner named keeps its credentials until it is named again."""
    kept, asked = (
        Connection.load(service.settings["connection"]).settings,
        only(given, AUTH_OPTIONS),
    )
    return any(
        value != kept[name]
        for name, value in asked.items()
        if isinstance(value, str) or name.startswith("login")
    )
