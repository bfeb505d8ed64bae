"""`bnw rest authorize`."""

import os
import sys
import webbrowser
from argparse import Namespace
from functools import partial

from autopilot.doors.cli import Printout, action, argument, progress
from autopilot.models import Capability
from autopilot.people.actors import COMMAND_LINE
from autopilot.services.oauth.client import CLIENT_CREDENTIALS
from autopilot.services.oauth.sign_in import (
    SignedIn,
    begin_sign_in,
    finish_sign_in,
    oauth_of,
    sign_in_as_client,
)
from rest_tools.apis import choose_rest_tools
from rest_tools.doors.cli.loopback import await_sign_in, listening


class SignInActions:
    @action(
        argument("target", metavar="API|TOOL"),
        argument("--port", type=int, default=0, help="for a client that allows only a fixed redirect URI"),
        argument(
            "--redirect-uri", metavar="URI", help="the client's redirect URI, if it is not the one shown"
        ),
        argument("--no-browser", action="store_true", help="only print the address"),
    )
    def authorize(self, options: Namespace) -> Printout:
        """Sign in to an API that uses OAuth.

        Without a browser here, open the address elsewhere, and paste back the one at which it ends up.
        """
        capabilities = choose_rest_tools(options.target).tools
        _, client = oauth_of(capabilities)
        if client.flow == CLIENT_CREDENTIALS:
            signed_in = sign_in_as_client(capabilities, by=COMMAND_LINE)
        else:
            signed_in = _sign_in_by_browser(capabilities, options)
        hint = "" if signed_in.refreshable else "No refresh token came, so this sign-in may expire."
        return Printout(signed_in.as_json(), f"Signed in to {signed_in.api}.", hint)


def _sign_in_by_browser(capabilities: list[Capability], options: Namespace) -> SignedIn:
    with listening(options.port) as (loopback_uri, arrivals):
        begun = begin_sign_in(capabilities, options.redirect_uri or loopback_uri, by=COMMAND_LINE)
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
