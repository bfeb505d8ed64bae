from typing import Any

from django.core.management.commands import migrate

from autopilot.migrating import sole_migrator
from autopilot.startup import check_home, setting_up


class Command(migrate.Command):
    """Django's own, under the locks and checks with which every other command migrates."""

    def handle(self, *args: Any, **options: Any) -> None:
        check_home()
        if options["plan"] or options["check_unapplied"]:
            super().handle(*args, **options)
            return
        with setting_up(), sole_migrator(only_if_behind=not options["migration_name"]):
            super().handle(*args, **options)
