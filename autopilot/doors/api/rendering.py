from typing import Any

from rest_framework.renderers import JSONRenderer

from autopilot.schemas import json_text


class ExactJson(JSONRenderer):
    """Decimals keep their digits."""

    def render(self, data: Any, *_: Any, **__: Any) -> bytes:
        if data is None:
            return b""
        text = json_text(data, separators=(",", ":"), ensure_ascii=False, cls=self.encoder_class)
        return text.encode()
