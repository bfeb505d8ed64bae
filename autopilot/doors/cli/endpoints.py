"""Reading the arguments that say how to reach a server."""

from argparse import ArgumentTypeError

from autopilot.doors.cli.arguments import read_file
from autopilot.net.addresses import MAX_CA_BYTES


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError("must be of the form NAME=VALUE")
    return name.strip(), value


def header(text: str) -> tuple[str, str]:
    """`Name: value`, or `Name=value`."""
    name, colon, value = text.partition(":")
    if not colon or "=" in name:
        name, value = pair(text)
    return name.strip(), value.strip()


def read_ca_file(name: str | None) -> str | None:
    # PEM is ASCII. What surrounds it, such as a BOM or a name with accents, is of no account.
    return name and read_file(name, MAX_CA_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
