"""How an MCP server is reached."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from autopilot.backends.addresses import connection_to
from autopilot.errors import Invalid
from autopilot.options import Option, Settings, merged, never, only
from autopilot.services.auth_options import OAUTH_OPTIONS
from autopilot.services.connection import (
    CONNECTION_OPTIONS,
    PER_PERSON,
    Connection,
    looks_like_credential,
    plain_credential,
)
from autopilot.services.credentials import Credentials, credentials_for
from autopilot.services.endpoint import Endpoint
from autopilot.services.oauth.choosing import oauth_client
from autopilot.services.secrets import check_secret_name, secret_value
from autopilot.text import shorten

KIND = "tool.mcp"
DEFAULT_KEEP_ALIVE = 300
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "TMPDIR", "TZ", "USER")

_KEEP_ALIVE = Option(
    "keep_alive",
    "number",
    "Seconds to keep an idle session",
    f"0 starts afresh for each call. By default {DEFAULT_KEEP_ALIVE}.",
    "SECONDS",
    range=(0, 24 * 3600),
    loosens=never,
)
HTTP_OPTIONS = (
    Option("url", "text", "Address", "Its streamable HTTP endpoint.", "URL"),
    _KEEP_ALIVE,
    *CONNECTION_OPTIONS,
    PER_PERSON,
    *(each for each in OAUTH_OPTIONS if each.name != "oauth_scheme"),
)
PROGRAM_OPTIONS = (
    Option("command", "texts", "Command", "The program that starts the server, and its arguments."),
    Option("cwd", "text", "Folder", "Where the command runs. By default here.", "FOLDER"),
    Option("env", "pairs", "Variables", "A plain variable for the command.", adds=True),
    Option("secret_variables", "pairs", "Secret variables", "The name of a secret for each.", adds=True),
)


@dataclass(frozen=True)
class Program:
    """A server that the node starts, and talks to on its standard input and output."""

    command: Sequence[str] = ()
    cwd: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    secret_env: Mapping[str, str] = field(default_factory=dict)  # For each variable, the name of a secret.

    @property
    def secret_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.secret_env.values()))

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "command": self.command,
            "cwd": self.cwd,
            "env": self.env,
            "secret_variables": self.secret_env,
        }

    def environment(self, credentials: Credentials) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return {**inherited, **self.env, **{name: value for (_, name), value in credentials.values.items()}}

    def changed(self, given: Settings) -> "Program":
        """Nothing is carried from one command to another."""
        if os.name != "posix":
            raise Invalid("Starting an MCP server needs Linux or macOS. Start it yourself, and give --url.")
        program, *arguments = given.get("command") or self.command
        command = [_find_program(program, given.get("env", {}).get("PATH")), *arguments]
        # A variable is plain or secret, as it was given last.
        moved = [*given.get("drop", ()), *given.get("env", ()), *given.get("secret_variables", ())]
        kept = self.settings if list(self.command) == command else {}
        settings = merged(kept, {**given, "drop": moved}, PROGRAM_OPTIONS)
        changed = Program(
            command,
            # A node under a service manager has neither the folder nor the PATH in which this command works.
            str(Path(settings.get("cwd", ".")).expanduser().absolute()),
            {"PATH": os.environ.get("PATH", os.defpath)} | settings.get("env", {}),
            settings.get("secret_variables", {}),
        )
        _check(changed)
        return changed


@dataclass(frozen=True)
class McpServer:
    """It has an endpoint or a program; one that is not connected yet has neither."""

    endpoint: Endpoint | None = None
    program: Program | None = None
    keep_alive: float = DEFAULT_KEEP_ALIVE  # How long an idle connection or process is kept, in seconds.

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        endpoint = Endpoint.load(stored) if stored.get("connection") else None
        program = Program(**stored["program"]) if stored.get("program") else None
        return cls(endpoint, program, stored.get("keep_alive", DEFAULT_KEEP_ALIVE))

    def dump(self) -> dict[str, Any]:
        reached = self.endpoint.dump() if self.endpoint else {"connection": None}
        return reached | {"program": self.program and asdict(self.program), "keep_alive": self.keep_alive}

    def credentials(self) -> Credentials:
        if self.endpoint:
            return credentials_for(self.endpoint)
        named = self.program.secret_env if self.program else {}
        values = {("variable", name): secret_value(secret) for name, secret in named.items()}
        return Credentials(values, list(values.values()))

    def changed(self, name: str, given: Settings) -> "McpServer":
        keep_alive = merged(vars(self), given, [_KEEP_ALIVE]).get("keep_alive", DEFAULT_KEEP_ALIVE)
        if given.get("command") or (self.program and not given.get("url")):
            if only(given, set(HTTP_OPTIONS) - {_KEEP_ALIVE}):
                raise Invalid(
                    "A command takes no --url, and none of the options that go with one.", code="usage"
                )
            return McpServer(None, (self.program or Program()).changed(given), keep_alive)
        if only(given, PROGRAM_OPTIONS):
            raise Invalid("--env, --cwd and a second --secret-env go with --command.", code="usage")
        kept = self.endpoint.connection if self.endpoint else Connection()
        if not (url := given.get("url", "").strip() or kept.server):
            raise Invalid("Say where the MCP server is, with --url or --command.")
        connection = connection_to(url, kept, given)
        if connection.per_person and connection.auth.kind != "oauth" and not connection.auth.secret_env:
            raise Invalid("Give --secret-env NAME too: a key with which to list the tools. No call uses it.")
        if connection.auth.kind != "oauth":
            return McpServer(Endpoint(connection), None, keep_alive)
        client = oauth_client(name, connection, resource=url.partition("?")[0])
        return McpServer(
            Endpoint(connection, client, [sorted(set(connection.auth.scopes))]), None, keep_alive
        )


def _find_program(name: str, path: str | None) -> str:
    found = shutil.which(os.path.expanduser(name), path=path)  # noqa: PTH111  (Path would drop a leading ./)
    if found is None:
        raise Invalid(f"There is no program {shorten(name, 200)} that can be run.", code="no_such_program")
    # Not resolved: a virtual environment's python works only through its link.
    return str(Path(found).absolute())


def _check(program: Program) -> None:
    if not Path(program.cwd).is_dir():
        raise Invalid(f"There is no folder {program.cwd} for the server to run in. Give --cwd.")
    for name in (*program.env, *program.secret_env):
        if not _VARIABLE.fullmatch(name):
            raise Invalid("A variable's name has letters, digits and _, and does not start with a digit.")
    for name in filter(looks_like_credential, program.env):
        raise plain_credential(name, "--secret-env")
    for secret in program.secret_names:
        check_secret_name(secret)
