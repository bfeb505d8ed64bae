"""Which connected API a sharing belongs to."""

import re

from django.utils.text import slugify

from autopilot.errors import Conflict
from autopilot.models import Service
from rest_tools.connection import Connection
from rest_tools.models import KIND
from rest_tools.sharing.settings import ConnectionChange, normal_server

_DEFAULT_NAME_LENGTH = 24
_FILLER = re.compile(r"apis?|rest|the|web|v?\d+")


def api_name(title: str, declared_server: str, change: ConnectionChange) -> str:
    """For a sharing without `--name`: the API connected from this title and server, or else a free name."""
    default = _default_name(title)
    services = list(Service.objects.order_by("name"))
    fitting = [
        service.name
        for service in services
        if service.kind == KIND
        and service.settings["title"] == title
        and _same_server(service, declared_server, change)
        and not (service.settings["named"] and _other_credentials(service, change))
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


def _same_server(service: Service, declared_server: str, change: ConnectionChange) -> bool:
    if change.server:
        return bool(service.settings["connection"]["server"] == normal_server(change.server))
    return bool(service.settings["declared_server"] == declared_server)


def _other_credentials(service: Service, change: ConnectionChange) -> bool:
    """An API that its owner named keeps its credentials until it is named again."""
    kept = vars(Connection.load(service.settings["connection"]).auth)
    return any(
        value and value != kept[name] for name, value in vars(change.auth).items() if isinstance(value, str)
    )
