"""What all `bnw` commands share: subcommands, `--json`, errors, tables and file arguments."""

from autopilot.cli.arguments import (
    POLICY_ARGUMENTS,
    SELECTION_ARGUMENTS,
    argument,
    policy_change,
    read_file,
    read_input,
    seconds,
)
from autopilot.cli.base import Command, CommandGroup, action
from autopilot.cli.output import Answer, pretty, progress, table

__all__ = [
    "POLICY_ARGUMENTS",
    "SELECTION_ARGUMENTS",
    "Answer",
    "Command",
    "CommandGroup",
    "action",
    "argument",
    "policy_change",
    "pretty",
    "progress",
    "read_file",
    "read_input",
    "seconds",
    "table",
]
