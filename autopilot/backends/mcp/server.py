"""How an MCP server is reached."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autopilot.backends.endpoint import Endpoint, SecretLookup, merged, refuse_plain_credential
from autopilot.errors import Invalid
from autopilot.services.secrets import check_secret_name
from autopilot.text import shorten

KIND = "tool.mcp"
DEFAULT_KEEP_ALIVE = 300
_MAX_KEEP_ALIVE = 24 * 3600
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_INHERITED = ("HOME", "LANG", "LC_ALL", "LOGNAME", "TMPDIR", "TZ", "USER")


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

    def environment(self, secret: SecretLookup) -> dict[str, str]:
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        return {**inherited, **self.env, **{name: secret(each) for name, each in self.secret_env.items()}}

    def laid_over(self, kept: "Program | None", drop: Collection[str] = ()) -> "Program":
        """What is left empty here stays as it was. Nothing is carried from one command to another."""
        if os.name != "posix":
            raise Invalid("Starting an MCP server needs Linux or macOS. Start it yourself, and give --url.")
        if kept and not self.command:
            command = list(kept.command)
        else:
            command = [_find_program(self.command[0], self.env.get("PATH")), *self.command[1:]]
        if kept is None or list(kept.command) != command:
            # A node under a service manager has neither the folder nor the PATH in which this command works.
            kept = Program(cwd=str(Path.cwd()), env={"PATH": os.environ.get("PATH", os.defpath)})
        program = Program(
            command,
            str(Path(self.cwd).expanduser().absolute()) if self.cwd else kept.cwd,
            merged(kept.env, self.env, [*drop, *self.secret_env]),
            merged(kept.secret_env, self.secret_env, [*drop, *self.env]),
        )
        _check(program)
        return program


@dataclass(frozen=True)
class McpServer:
    """One of `endpoint` and `program`. In a request, neither means the server that the name has already."""

    endpoint: Endpoint | None = None
    program: Program | None = None
    keep_alive: float | None = None  # How long an idle connection or process is kept, in seconds.

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        endpoint, program = stored["endpoint"], stored["program"]
        return cls(endpoint and Endpoint(**endpoint), program and Program(**program), stored["keep_alive"])

    @property
    def transport(self) -> Endpoint | Program:
        transport = self.endpoint or self.program
        assert transport is not None, "a stored server has one"
        return transport

    def laid_over(self, kept: "McpServer | None", drop: Collection[str] = ()) -> "McpServer":
        kept = kept or McpServer(keep_alive=DEFAULT_KEEP_ALIVE)
        keep_alive = kept.keep_alive if self.keep_alive is None else self.keep_alive
        if not 0 <= (keep_alive or 0) <= _MAX_KEEP_ALIVE:
            raise Invalid(f"keep-alive must be between 0 and {_MAX_KEEP_ALIVE:,} seconds.")
        match self.endpoint, self.program:
            case Endpoint(), Program():
                raise Invalid("A server has an address or a command, not both.")
            case endpoint, None if (endpoint and endpoint.url) or kept.endpoint:
                return McpServer((endpoint or Endpoint()).laid_over(kept.endpoint, drop), None, keep_alive)
            case None, program if (program and program.command) or kept.program:
                return McpServer(None, (program or Program()).laid_over(kept.program, drop), keep_alive)
        raise Invalid("Say where the MCP server is, with --url or --command.")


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
    for name in program.env:
        refuse_plain_credential(name, "--secret-env")
    for secret in program.secret_names:
        check_secret_name(secret)
