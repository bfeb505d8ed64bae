"""A shared model as its revision records it, and the input that it takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from autopilot.backends.endpoint import Endpoint

KIND = "inference.chat"
CAP_FIELDS = ("max_tokens", "max_completion_tokens")
MAX_MESSAGES = 1000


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
        return cls(**{**stored, "endpoint": Endpoint(**stored["endpoint"])})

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
