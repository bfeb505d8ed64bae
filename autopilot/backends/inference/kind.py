from collections.abc import Callable
from typing import Any

from django.urls import reverse

from autopilot.backends.inference.model import MODEL_OPTIONS
from autopilot.backends.inference.sharing import OPERATION, model_offering
from autopilot.errors import Invalid
from autopilot.models import Service
from autopilot.people.actors import Actor
from autopilot.services.endpoint import Endpoint
from autopilot.setup.kinds import Kind, Offering, Wanted


class ModelKind(Kind):
    key, title, icon = "model", "Model", "model"
    options = MODEL_OPTIONS

    def settings(self, stored: dict[str, Any]) -> dict[str, Any]:
        connection = Endpoint.load(stored).connection
        return stored | connection.settings | {"url": connection.server, "server": ""}

    def prepare(self, wanted: Wanted, by: Actor) -> Callable[[], Offering]:
        if list(wanted.tools) != [OPERATION]:
            raise Invalid(f"A model has one tool, {OPERATION}.")
        unset = [each.name for each in self.options] + ["letter"] * wanted.prune
        return lambda: model_offering(wanted.name, {**wanted.tools[OPERATION], "unset": unset})

    def edit_url(self, service: Service) -> str:
        return reverse("provide-model", query={"name": service.name})
