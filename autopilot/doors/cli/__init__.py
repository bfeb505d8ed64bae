"""What all `bnw` commands share: subcommands, `--json`, errors, tables and file arguments."""

from autopilot.doors.cli.arguments import (
    SELECTION_ARGUMENTS,
    argument,
    read_file,
    read_input,
    seconds,
)
from autopilot.doors.cli.base import Command, CommandGroup, action
from autopilot.doors.cli.output import Printout, pretty, progress, table

__all__ = [
    "SELECTION_ARGUMENTS",
    "Command",
    "CommandGroup",
    "Printout",
    "action",
    "argument",
    "pretty",
    "progress",
    "read_file",
    "read_input",
    "seconds",
    "table",
]
