"""Jev's HTTP interface: one question about one operation for each request."""

import json
import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rwx.errors import RwxError
from rwx.facts import Facts
from rwx.http import Answer, Client, plain_client
from rwx.jev.questions import Question
from rwx.openapi.fields import mapping

KEY_VARIABLE = "RWXMAP_JEV_KEY"
URL_VARIABLE = "RWXMAP_JEV_URL"
DEFAULT_URL = "https://api.typesafe.ai/v1/systemone"

_ATTEMPT_SECONDS = 30
_MAX_ANSWER_BYTES = 2**20
_BUSY = (429, 529)
_WAITS = (0.5, 1, 2, 4, 8)


class JevFailed(Exception):
    """No usable answer came. The text never quotes the request or the answer, which may hold the key."""


class Reply(NamedTuple):
    probability: float
    model: str
    input_tokens: int
    output_tokens: int


def configured_key() -> str | None:
    """The key from the environment, or else from that one entry of `./.env`."""
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        return key
    from dotenv import dotenv_values

    try:
        entries = dotenv_values(".env", interpolate=False, encoding="utf-8-sig")
    except (OSError, UnicodeError):
        raise RwxError(f"Cannot read ./.env as UTF-8 text to look for {KEY_VARIABLE}.") from None
    return (entries.get(KEY_VARIABLE) or "").strip() or None


def key_is_set() -> bool:
    try:
        return configured_key() is not None
    except RwxError:
        return False


@dataclass(frozen=True)
class Jev:
    key: str = field(repr=False)
    client: Client = plain_client
    url: str = DEFAULT_URL
    sleep: Callable[[float], None] = time.sleep

    @classmethod
    def from_environment(cls, client: Client = plain_client) -> "Jev":
        key = configured_key()
        if key is None:
            raise RwxError(f"The jev engine needs a key: set {KEY_VARIABLE}, or put it in ./.env.")
        if not re.fullmatch(r"[!-~]+", key):
            raise RwxError(f"{KEY_VARIABLE} holds a space or a character that a header cannot carry.")
        # Never from `.env`: a folder that someone else made must not choose where the key goes.
        return cls(key, client, os.environ.get(URL_VARIABLE) or DEFAULT_URL)

    def ask(self, facts: Facts, question: Question) -> Reply:
        state = {
            "method": facts.method,
            "path": facts.path,
            **({"operationId": facts.operation_id} if facts.operation_id else {}),
            "summary": facts.summary or None,
            "description": facts.description or None,
        }
        request = {"state": state, "model": "jev-latest", "questions": {question.name: question.body}}
        body = json.dumps(request).encode()
        answer = self._post(body)
        for wait in _WAITS:
            if answer.status not in _BUSY:
                break
            self.sleep(wait)
            answer = self._post(body)
        if not 200 <= answer.status < 300:
            raise JevFailed(f"it answered {answer.status}")
        return self._reply(answer.body, question)

    def _post(self, body: bytes) -> Answer:
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        try:
            return self.client(
                "POST",
                self.url,
                timeout=_ATTEMPT_SECONDS,
                headers=headers,
                body=body,
                max_bytes=_MAX_ANSWER_BYTES,
            )
        except Exception:  # The client is the caller's, and so are its exceptions.
            raise JevFailed("no answer came") from None

    def _reply(self, body: bytes, question: Question) -> Reply:
        try:
            parsed = mapping(json.loads(body))
        except (ValueError, RecursionError):
            raise JevFailed("its answer is not JSON") from None
        probability: Any = mapping(mapping(parsed.get("answers")).get(question.name)).get("noul")
        if type(probability) not in (int, float) or not 0 <= probability <= 1:
            raise JevFailed("its answer has no probability between 0 and 1")
        model = parsed.get("model")
        if not isinstance(model, str) or not model or self.key in model:
            raise JevFailed("its answer names no model")
        usage = mapping(parsed.get("usage"))
        return Reply(
            probability, model, _count(usage.get("input_tokens")), _count(usage.get("output_tokens"))
        )


def _count(value: object) -> int:
    return value if type(value) is int and value > 0 else 0
