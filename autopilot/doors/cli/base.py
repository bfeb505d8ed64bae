"""Management commands that answer in text or JSON. They fail by raising a BnwError, which `bnw` prints."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from django.core.management.base import BaseCommand, CommandParser

from autopilot.doors.cli.arguments import Argument
from autopilot.doors.cli.output import Printout, show
from autopilot.errors import Invalid, Unavailable
from autopilot.startup import open_node
from autopilot.store import database_errors

Method = TypeVar("Method", bound=Callable[..., Printout | None])


@dataclass(frozen=True)
class _Action:
    arguments: Sequence[Argument]
    name: str | None
    needs_home: bool


def action(
    *arguments: Argument, name: str | None = None, needs_home: bool = True
) -> Callable[[Method], Method]:
    """Make a method `(self, options: Namespace) -> Printout | None` a command. Its docstring is the help.

    In a group it is named after the method, or by `name`, where "secret set" nests.
    """

    def mark(method: Method) -> Method:
        vars(method)["action"] = _Action(arguments, name, needs_home)
        return method

    return mark


class _Parser(CommandParser):
    _is_mixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Options may stand between arguments, which plain argparse refuses if one of those is optional."""
        if self.get_default("_method") is None or self._is_mixing:
            return super().parse_known_args(args, namespace)
        self._is_mixing = "--" not in args  # Mixed parsing loses track of `--` in older Pythons.
        try:
            parse = self.parse_known_intermixed_args if self._is_mixing else super().parse_known_args
            namespace, extra = parse(args, namespace)
        finally:
            self._is_mixing = False
        if extra:
            self.error(f"unrecognized arguments: {' '.join(extra)}")
        return namespace, extra

    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file)  # argparse would hide a failure to write.

    def error(self, message: str) -> NoReturn:
        raise Invalid(f"{message}. See `{self.prog} --help`.", code="usage")


class Command(BaseCommand):
    """A command without subcommands: give it one method marked with `@action`."""

    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = _Parser(prog=f"bnw {subcommand}", description=self.help, allow_abbrev=False)
        # Django's own options would crowd the help, but its machinery reads them.
        parser.set_defaults(force_color=False, no_color=False, skip_checks=True)
        self.add_arguments(parser)
        return parser

    def add_arguments(self, parser: CommandParser) -> None:
        [method] = self._actions()
        _declare(parser, method)

    def run_from_argv(self, argv: list[str]) -> None:
        if not all(map(_is_text, argv)):
            raise Invalid("An argument is not valid text in this terminal's encoding.", code="usage")
        self.execute(**vars(self.create_parser(argv[0], argv[1]).parse_args(argv[2:])))

    def handle(self, *args: Any, **options: Any) -> None:
        method = options["_method"]
        options.setdefault("json", False)
        try:
            with database_errors():
                if method.action.needs_home:
                    open_node()
                answer = method(self, Namespace(**options))
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            raise Unavailable(f"{error.strerror or error}{where}.", code="system_error") from error
        if answer is not None:
            show(answer, as_json=options["json"])
            if answer.exit_code:
                sys.exit(answer.exit_code)

    def _actions(self) -> list[Any]:
        members = (member for cls in reversed(type(self).__mro__) for member in vars(cls).values())
        return [member for member in members if isinstance(getattr(member, "action", None), _Action)]


class CommandGroup(Command):
    """A command whose subcommands are its methods marked with `@action`, those of its mixins included."""

    def add_arguments(self, parser: CommandParser) -> None:
        _add_json_flag(parser)
        levels = {"": parser.add_subparsers(required=True, metavar="COMMAND")}
        for method in self._actions():
            parent, _, name = (method.action.name or method.__name__.replace("_", "-")).rpartition(" ")
            if parent not in levels:
                nested = levels[""].add_parser(parent, help=f"See `{parser.prog} {parent} --help`.")
                levels[parent] = nested.add_subparsers(required=True, metavar="COMMAND")
            summary = method.__doc__.partition("\n")[0]
            child = levels[parent].add_parser(
                name, help=summary, description=method.__doc__, allow_abbrev=False
            )
            _declare(child, method)


def _declare(parser: ArgumentParser, method: Any) -> None:
    for each in method.action.arguments:
        parser.add_argument(*each.names, **each.options)
    _add_json_flag(parser)
    parser.set_defaults(_method=method)


def _add_json_flag(parser: ArgumentParser) -> None:
    # With a default, a subcommand would undo a --json given before its name.
    parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON value")


def _is_text(argument: str) -> bool:
    return not any("\ud800" <= char <= "\udfff" for char in argument)
