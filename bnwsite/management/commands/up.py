from argparse import Namespace
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from autopilot.doors import cli
from autopilot.doors.cli import Printout, action, argument
from autopilot.doors.cli.output import show
from autopilot.errors import Unavailable
from autopilot.home import RESTORE, WEB, home_path, node_url, occupy_home
from autopilot.people.login_links import LINK_MINUTES, new_login_link
from autopilot.people.node import node_keys
from autopilot.services.secrets import note_environment


class Command(cli.Command):
    help = (
        "Start the node: the console, the local API, MCP, the door for other nodes, and the calls themselves."
    )

    @action(
        argument("--host", default=settings.BNW_DEFAULT_HOST, help="default: %(default)s"),
        argument(
            "--port",
            type=int,
            default=settings.BNW_DEFAULT_PORT,
            help="default: %(default)s; 0 picks a free one",
        ),
        argument(
            "--demo",
            action="store_true",
            help="also run a small API on this machine, shared and ready to call",
        ),
        argument("--no-worker", action="store_true", help="with Redis: leave the calls to `bnw worker`"),
    )
    def up(self, options: Namespace) -> None:
        from bnwsite.demo import is_demo_shared, running_demo
        from bnwsite.server import NodeServer, listen, local_url

        # Web processes can share a home only where they share nothing through memory or SQLite.
        scales_out = settings.BNW_REDIS_URL and connection.vendor == "postgresql"
        rivals = [RESTORE] if scales_out else [RESTORE, WEB]
        with ExitStack() as stack:
            try:
                listener = stack.enter_context(listen(options.host, options.port))
            except Unavailable:
                # If the port is this very node's, that is the better thing to say.
                with occupy_home(WEB, not_beside=rivals):
                    raise
            url = local_url(listener)
            stack.enter_context(occupy_home(WEB, url, not_beside=rivals))
            settings.ALLOWED_HOSTS += [options.host, urlsplit(url).netloc.rpartition(":")[0]]
            with suppress(Unavailable):  # A full disk must not keep results from being fetched.
                note_environment()
            first_call = stack.enter_context(running_demo(url)) if options.demo else None
            welcome = _welcome(url, first_call, has_demo=is_demo_shared())
            server = NodeServer(
                with_worker=not options.no_worker, on_ready=lambda: show(welcome, as_json=options.json)
            )
            server.run([listener])


def _welcome(url: str, first_call: str | None, *, has_demo: bool) -> Printout:
    way = "Celery workers" if settings.BNW_REDIS_URL else "embedded"
    data: dict[str, Any] = {
        "url": url,
        "public_url": node_url(),
        "id": node_keys().id,
        "home": str(home_path()),
        "login_url": new_login_link(),
    }
    lines = [
        f"BNW is listening on {url} ({way}, {connection.display_name}).",
        f"Its state is in {home_path()}.",
    ]
    if node_url() != url:
        lines.append(f"From outside it is {node_url()}.")
    lines += [
        "",
        f"Sign in to the console (once, within {LINK_MINUTES} minutes):",
        "",
        f"  {data['login_url']}",
    ]
    if first_call:
        data["demo_call"] = first_call
        lines += [
            "",
            "The demo API is shared: reads run, the rest waits for you. Make a first call:",
            "",
            f"  {first_call}",
        ]
    elif has_demo:
        lines += ["", "The demo's tools work only with --demo. To drop them: bnw provider remove demo"]
    return Printout(data, "\n".join([*lines, "", "Ctrl-C stops the node."]))
