"""What a tool may take and give back. An answer by hand must meet the output contract too."""

from typing import Any

from autopilot.access.backend import JSON, Output
from autopilot.crypto import envelopes
from autopilot.errors import Invalid, TooLarge
from autopilot.models import Revision
from autopilot.schemas import compact_json, read_json
from autopilot.text import shorten, size_in_words

TEXT = "text/plain"
BINARY = "application/octet-stream"
MAX_INPUT_BYTES = 8 << 20
MAX_OUTPUT_BYTES = 64 << 20
MAX_UPLOADED_OUTPUT_BYTES = 16 << 20

OUTPUT_CONTRACT: dict[str, Any] = {
    "privacy": "encrypted",
    "media_types": [JSON, TEXT, BINARY],
    "max_bytes": MAX_OUTPUT_BYTES,
}


def checked_output(revision: Revision, output: Output) -> Output:
    """The output as it is to be signed: JSON comes back plain, however its file was saved."""
    contract = envelopes.peek(revision.descriptor, "descriptor")["output"]
    if output.media_type not in contract["media_types"]:
        raise Invalid(
            f"This tool's output cannot be {shorten(output.media_type, 80)}. "
            f"It accepts {', '.join(contract['media_types'])}.",
            code="bad_output",
        )
    if len(output.data) > contract["max_bytes"]:
        raise TooLarge(f"The output is over this tool's limit of {size_in_words(contract['max_bytes'])}.")
    if output.media_type == JSON:
        return Output(compact_json(read_json(output.data, what="The output")))
    if output.media_type == TEXT:
        try:
            output.data.decode()
        except UnicodeDecodeError:
            raise Invalid(
                f"The output is not UTF-8 text. Save it as UTF-8, or send it as {BINARY}.", code="bad_output"
            ) from None
    return output


def check_upload_size(size: int) -> None:
    if size > MAX_UPLOADED_OUTPUT_BYTES:
        raise TooLarge(
            f"An output sent over HTTP can be up to {size_in_words(MAX_UPLOADED_OUTPUT_BYTES)}. "
            "For a larger one, use `bnw invoke prepare-output` and `bnw invoke respond`."
        )


def output_from_file(name: str, data: bytes, media_type: str = "") -> Output:
    """Without a stated media type, the file's name chooses among those that the contract accepts."""
    by_suffix = {"json": JSON, "txt": TEXT, "md": TEXT, "csv": TEXT}
    stated = media_type.partition(";")[0].strip().lower()
    return Output(data, stated or by_suffix.get(name.rpartition(".")[2].lower(), BINARY))
