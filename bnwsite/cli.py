"""The `bnw` command: Django's management commands, with a help page and errors of our own."""

import io
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import django
from django.core.management import execute_from_command_line, get_commands

from autopilot.errors import BnwError, Invalid
from autopilot.home import create_home
from autopilot.text import suggestion, visible

COMMANDS = {
    "up": "Start the node. With --demo, it comes with an API to try.",
    "rest": "Import an OpenAPI document and share its operations as tools.",
    "provider": "Set policies, grants and secrets, and answer the queue.",
    "rule": "Rules on a call's arguments, and budgets.",
    "invoke": "Call a tool, follow the call, and check its receipt.",
    "agent": "Add agents, and connect them over MCP.",
    "person": "Add the people of your team, as owners, approvers or members.",
    "contact": "Add other people's nodes, and see what they offer.",
    "device": "Add your own other nodes.",
    "node": "This node's id, status, sign-in, token, audit trail, set-up file and backups.",
    "rwx": "Label any API's operations r, w or x, without sharing them.",
    "worker": "Run one more Celery worker.",
}


def main(argv: Sequence[str] | None = None) -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed, as by `>&-`.
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal can show every character.
    try:
        try:
            _answer(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        _fail_to_write(error)


def _answer(arguments: list[str]) -> None:
    if arguments[:1] == ["--json"]:
        arguments = [*arguments[1:], "--json"]
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_overview())
    elif arguments == ["--version"]:
        print(version("bnw"))
    else:
        try:
            _run(arguments)
        except BnwError as error:
            _show_error(error, as_json="--json" in arguments)
            sys.exit(2 if error.code == "usage" else 1)


def _fail_to_write(error: OSError) -> NoReturn:
    """The node's commands explain their own system errors, so one that names no file came from printing."""
    subject = f"{error.filename} could not be used" if error.filename else "The output could not be written"
    with suppress(OSError):
        print(f"Error: {subject}: {error.strerror or error}.", file=sys.stderr, flush=True)
    for stream in (sys.stdout, sys.stderr):  # Python would complain again when it flushes them.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(141 if isinstance(error, BrokenPipeError) else 1)


def _run(arguments: list[str]) -> None:
    # Not a default: another project's settings may be named in this shell.
    os.environ["DJANGO_SETTINGS_MODULE"] = "bnwsite.settings"
    django.setup()
    name = arguments[0]
    if name not in COMMANDS:
        if name not in get_commands() and name != "help":
            raise Invalid(
                f"There is no command {name}.{suggestion(name, COMMANDS)} See `bnw --help`.", code="usage"
            )
        create_home()  # Django's own commands expect the database's folder.
    execute_from_command_line(["bnw", *arguments])


def _show_error(error: BnwError, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"error": error.as_json()}))
    else:
        print(visible(f"Error: {error.message}", keep="\n"), file=sys.stderr)


def _overview() -> str:
    commands = "\n".join(f"  {name:<10}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: bnw COMMAND [...]\n\n"
        "BNW turns any OpenAPI API into tools for agents, contacts and other nodes.\n\n"
        f"{commands}\n\n"
        "Every command takes --help and --json. Start with: bnw up --demo"
    )
