"""Saving an answer's file."""

from collections.abc import Iterable
from pathlib import Path

from autopilot.doors.cli import argument, progress
from autopilot.errors import Invalid
from autopilot.home import private_file
from autopilot.invocations.files import AnswerFile
from autopilot.schemas import compact_json

SAVE_FILE = argument("-o", "--out", metavar="FILE", help="save the answer's file, or else its body, there")


def save_file(name: str, file: AnswerFile) -> None:
    _save(name, file.chunks(0, file.size))


def save_body(name: str, output: object) -> None:
    """For an answer that has no file: who saves one cannot know beforehand how large it is."""
    body = output.get("body", output) if isinstance(output, dict) else output
    _save(name, [body.encode() if isinstance(body, str) else compact_json(body)])
    progress("The answer has no file. Its content was saved as UTF-8, which may differ from the API's bytes.")


def _save(name: str, chunks: Iterable[bytes]) -> None:
    """Whole or not at all."""
    path = Path(name).resolve()
    if name == "-" or (path.exists() and not path.is_file()):
        raise Invalid(f"{name} is not an ordinary file. Give -o a file's name.")
    with private_file(path) as out:
        out.writelines(chunks)
