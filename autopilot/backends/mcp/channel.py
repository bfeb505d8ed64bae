"""What carries JSON-RPC messages to a server and back."""

from collections.abc import Mapping
from typing import Any, Protocol

from autopilot.net.dialling import Deadline

Message = dict[str, Any]


class Channel(Protocol):
    """For one thread at a time. The SDK's own transports follow redirects, reconnect, read lines of any
    length and cannot say whether a byte was sent.
    """

    def exchange(self, message: Message, headers: Mapping[str, str], deadline: Deadline) -> Message | None:
        """Send once, and return the response; None for a notification.

        Raises NotSent, EffectsUnknown or BadAnswer, about this one message.
        """

    def close(self) -> None: ...

    def last_words(self) -> str:
        """What the server told its operator, redacted. Never for a caller."""


def answers(message: object, request: Message) -> bool:
    if not isinstance(message, dict) or not ("result" in message or "error" in message):
        return False
    # A server that could not read the request does not know its id. Only one is ever under way.
    return str(message.get("id")) == str(request["id"]) or ("error" in message and message.get("id") is None)
