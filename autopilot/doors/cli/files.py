"""Saving an answer's file."""

from pathlib import Path

from autopilot.doors.cli import argument
from autopilot.errors import Invalid
from autopilot.home import private_file
from autopilot.invocations.files import AnswerFile

SAVE_FILE = argument("-o", "--out", metavar="FILE", help="save the answer's file there")


def save_file(name: str, file: AnswerFile) -> None:
    """Whole or not at all."""
    path = Path(name).resolve()
    if name == "-" or (path.exists() and not path.is_file()):
        raise Invalid(f"{name} is not an ordinary file. Give -o a file's name.")
    with private_file(path) as out:
        out.writelines(file.chunks(0, file.size))
