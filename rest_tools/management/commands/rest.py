import gc
from typing import Any

from autopilot.doors.cli import CommandGroup
from autopilot.doors.cli.sign_in import SignInActions
from rest_tools.doors.cli.apis import ApiActions
from rest_tools.doors.cli.documents import DocumentActions
from rest_tools.doors.cli.sharing import SharingActions


class Command(SignInActions, ApiActions, SharingActions, DocumentActions, CommandGroup):
    help = "Import an OpenAPI document and share its operations as tools."

    def handle(self, *args: Any, **options: Any) -> None:
        # A large document is many objects and no garbage, which the collector would walk again and again.
        thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000)
        try:
            super().handle(*args, **options)
        finally:
            gc.set_threshold(*thresholds)
