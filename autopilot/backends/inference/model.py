"""A shared model as its revision records it, and the input that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from autopilot.errors import Invalid
from autopilot.models import Revision
from autopilot.options import Option, Settings, merged, never, only, when_raised
from autopilot.services.connection import CONNECTION_OPTIONS
from autopilot.services.endpoint import Endpoint
from autopilot.services.upgrades import upgraded, versioned

KIND = "inference.chat"
CAP_FIELDS = ("max_tokens", "max_completion_tokens")
MAX_MESSAGES = 1000

_OWN_OPTIONS = (
    Option("model", "text", "Model", "As the server names it."),
    Option(
        "max_tokens",
        "integer",
        "Most tokens in an answer",
        "By default 1,024.",
        range=(1, 1_000_000),
        loosens=when_raised,
    ),
    Option(
        "max_input_chars",
        "integer",
        "Most characters in a conversation",
        "By default 100,000.",
        range=(1, 8_000_000),
        loosens=when_raised,
    ),
    Option("cap_field", "text", "The server's name for the cap", choices=CAP_FIELDS, loosens=never),
    Option("description", "text", "Description", "What agents are told of it.", "TEXT", loosens=never),
)
MODEL_OPTIONS = (
    Option(
        "url", "text", "Address", "An OpenAI-compatible server, such as http://localhost:11434/v1.", "URL"
    ),
    *_OWN_OPTIONS,
    *CONNECTION_OPTIONS,
)


@dataclass(frozen=True)
class Model:
    endpoint: Endpoint
    model: str
    max_tokens: int = 1024
    max_input_chars: int = 100_000
    cap_field: str = CAP_FIELDS[0]  # The name under which the server expects the cap.
    description: str = ""

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return cls(Endpoint.load(stored), **only(stored, _OWN_OPTIONS))

    @classmethod
    def of(cls, revision: Revision) -> Self:
        return cls.load(upgraded(KIND, revision.config))

    @classmethod
    def changed(cls, kept: Mapping[str, Any], endpoint: Endpoint, given: Settings) -> Self:
        settings = merged(kept, given, _OWN_OPTIONS)
        if not (name := settings.get("model", "").strip()) or not name.isprintable():
            raise Invalid("Give --model, the server's name for the model, without control characters.")
        return cls(endpoint, **settings | {"model": name})

    def dump(self) -> dict[str, Any]:
        own = {each.name: getattr(self, each.name) for each in _OWN_OPTIONS}
        return versioned(KIND, self.endpoint.dump() | own)

    @property
    def input_schema(self) -> dict[str, Any]:
        """Nothing else is let through: `n`, `tools`, image addresses and the like would escape the caps."""
        message = _closed(
            ["role", "content"],
            role={"type": "string", "enum": ["system", "user", "assistant"]},
            content={"type": "string"},
        )
        return _closed(
            ["messages"],
            messages={
                "type": "array",
                "items": message,
                "minItems": 1,
                "maxItems": MAX_MESSAGES,
                "description": f"The conversation so far, up to {self.max_input_chars:,} characters in all.",
            },
            max_tokens={
                "type": "integer",
                "minimum": 1,
                "maximum": self.max_tokens,
                "default": self.max_tokens,
                "description": "The most tokens that the answer may have.",
            },
            temperature={"type": "number", "minimum": 0, "maximum": 2},
            top_p={"type": "number", "exclusiveMinimum": 0, "maximum": 1},
            seed={"type": "integer", "minimum": 0, "maximum": 2**31 - 1},
            stop={
                "type": "array",
                "items": {"type": "string", "minLength": 1, "maxLength": 200},
                "maxItems": 4,
                "description": "The answer ends before the first of these.",
            },
        )


def _closed(required: list[str], **properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
