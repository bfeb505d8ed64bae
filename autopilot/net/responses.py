"""An answer as it arrives: decompressed in bounded steps, up to a limit."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from autopilot.errors import BadAnswer, EffectsUnknown

_STEP_BYTES = 256 << 10


class BrokenOff(Exception):
    """A body stopped coming. The argument says why."""


@dataclass(frozen=True)
class Response:
    """Header names are in lower case, and repeated ones joined by commas. The body is decompressed."""

    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)


class Stream:
    """A `Response` whose body is still to be read, once."""

    def __init__(self, origin: str, status: int, headers: dict[str, str], raw: Iterator[bytes]) -> None:
        # Servers put "identity", "none" or even a charset here. What is truly compressed otherwise is binary.
        if headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
            del headers["content-encoding"]
            raw = _inflated(raw)
        self.status, self.headers = status, headers
        self.cut = ""  # Why `chunks` ended before the body did.
        self._origin, self._body, self._broke_off = origin, raw, False

    def chunks(self, max_bytes: int) -> Iterator[bytes]:
        """Whatever comes, up to the limit. It never raises: see `cut` afterwards."""
        room = max_bytes
        try:
            for chunk in self._body:
                yield chunk[:room]
                room -= len(chunk)
                if room < 0:
                    self.cut = f"the answer is over the limit of {max_bytes:,} bytes"
                    return
        except zlib.error:
            self.cut = "its compressed body is damaged"
        except BrokenOff as cause:
            self.cut, self._broke_off = str(cause), True

    def read(self, max_bytes: int) -> Response:
        body = b"".join(self.chunks(max_bytes))
        self.check_is_whole()
        return Response(self.status, self.headers, body)

    def check_is_whole(self) -> None:
        if self._broke_off:
            raise no_complete_answer(self._origin, self.cut)
        if self.cut:
            raise BadAnswer(f"{self._origin} answered {self.status}, but {self.cut}.")


def no_complete_answer(origin: object, cause: str) -> EffectsUnknown:
    return EffectsUnknown(
        f"No complete answer came from {origin}: {cause}. The request may have taken effect."
    )


def _inflated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """httpx's own decoders have no bound on what one chunk becomes, and drop all but gzip's first member."""
    inflater, data = None, b""
    for chunk in chunks:
        data += chunk
        while len(data) >= (1 if inflater and not inflater.eof else 2):
            if inflater is None:
                has_header = data[:2] == b"\x1f\x8b" or (
                    data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0
                )
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS)
            elif inflater.eof:
                if not (data := data.lstrip(b"\0")):  # Padding.
                    break
                inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
            yield inflater.decompress(data, _STEP_BYTES)
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if inflater:
        yield inflater.flush()
    if data.strip(b"\0") or (inflater and not inflater.eof):
        raise zlib.error
