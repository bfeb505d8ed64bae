from argparse import SUPPRESS, Namespace

from django.conf import settings

from autopilot.doors import cli
from autopilot.doors.cli import Printout, action, argument
from autopilot.doors.cli.arguments import count
from autopilot.doors.cli.output import show
from autopilot.home import RESTORE, WORKER, occupy_home
from bnwsite.worker import run_worker


class Command(cli.Command):
    help = "Run a Celery worker, which makes calls for the node. Needs BNW_REDIS_URL."

    @action(
        argument(
            "--threads",
            type=count,
            default=settings.BNW_CALL_THREADS,
            help="calls at once (default: %(default)s)",
        ),
        argument("--until-stdin-closes", action="store_true", help=SUPPRESS),
    )
    def worker(self, options: Namespace) -> None:
        ready = Printout(
            {"threads": options.threads}, f"A worker is taking up to {options.threads} calls at once."
        )
        with occupy_home(WORKER, not_beside=[RESTORE]):
            run_worker(
                threads=options.threads,
                until_stdin_closes=options.until_stdin_closes,
                on_ready=lambda: show(ready, as_json=options.json),
            )
