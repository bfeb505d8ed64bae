"""Signing in to a service from the command line."""

import os
import sys
import webbrowser
from argparse import Namespace
from functools import partial

from autopilot.access.selection import choose_tools
from autopilot.doors.cli import Printout, action, argument, progress
from autopilot.doors.cli.loopback import await_sign_in, listening
from autopilot.people.actors import COMMAND_LINE
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.sign_in import (
    SignedIn,
    begin_sign_in,
    endpoint_to_sign_in,
    finish_sign_in,
    sign_in_now,
)

BROWSER_ARGUMENTS = (
    argument("--port", type=int, default=0, help="for a client that allows only a fixed redirect URI"),
    argument("--redirect-uri", metavar="URI", help="the client's redirect URI, if it is not the one shown"),
    argument("--no-browser", action="store_true", help="only print the address to sign in at"),
)


class SignInActions:
    @action(argument("target", metavar="SERVICE|TOOL"), *BROWSER_ARGUMENTS)
    def authorize(self, options: Namespace) -> Printout:
        """Sign in to an API or MCP server that uses OAuth or a login.

        Without a browser here, open the address elsewhere, and paste back the one at which it ends up.
        """
        signed_in = sign_in(endpoint_to_sign_in(choose_tools(options.target).tools), options)
        return Printout(signed_in.as_json(), f"Signed in to {signed_in.api}.", signed_in.caveats)


def sign_in(endpoint: Endpoint, options: Namespace) -> SignedIn:
    if not endpoint.client.by_browser:
        return sign_in_now(endpoint, by=COMMAND_LINE)
    with listening(options.port) as (loopback_uri, arrivals):
        begun = begin_sign_in(endpoint, options.redirect_uri or loopback_uri, by=COMMAND_LINE)
        progress(
            f"Scopes:       {' '.join(begun.scopes) or 'none'}\n"
            f"Redirect URI: {begun.redirect_uri}\n\n"
            f"Open this address to sign in:\n\n{begun.url}\n\n"
            "If the browser is on another computer, paste here the address at which it ends up:"
        )
        if not options.no_browser and _has_screen():
            webbrowser.open(begun.url)
        return await_sign_in(arrivals, partial(finish_sign_in, by=COMMAND_LINE))


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser, which takes over the terminal."""
    graphical = sys.platform != "linux" or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return graphical and sys.stderr.isatty()
