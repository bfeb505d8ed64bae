"""The backend of `inference.chat` capabilities."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from autopilot.access.backend import JSON, Output, Preview, Readiness
from autopilot.backends.addresses import by_name, url_of
from autopilot.backends.inference.model import Model
from autopilot.backends.inputs import checked_input
from autopilot.backends.outputs import MAX_ANSWER_BYTES, check_accepted, output_of, parsed
from autopilot.errors import BadAnswer, InputRefused
from autopilot.models import Revision
from autopilot.net import Response
from autopilot.services.credentials import credentials_for, masked_credentials
from autopilot.services.readiness import endpoint_readiness
from autopilot.services.sending import addresses_withheld, quoted, send_request

CHAT_PATH = "/chat/completions"
_HEADERS = {"Content-Type": JSON, "Accept": JSON}


@dataclass(frozen=True, repr=False)
class PreparedChat:
    model: Model
    body: str


class InferenceBackend:
    def readiness(self, revision: Revision) -> Readiness:
        return endpoint_readiness(Model.of(revision).endpoint)

    def prepare(self, revision: Revision, tool_input: object) -> PreparedChat:
        model = Model.of(revision)
        asked = dict(checked_input(revision, tool_input))
        length = sum(len(message["content"]) for message in asked["messages"])
        if length > model.max_input_chars:
            raise InputRefused(
                f"messages holds {length:,} characters, over this model's limit of {model.max_input_chars:,}."
            )
        # JSON Schema counts 5.0 as an integer. Servers refuse it, or ignore it and apply no cap.
        cap = int(asked.pop("max_tokens", model.max_tokens))
        if "seed" in asked:
            asked["seed"] = int(asked["seed"])
        request = {"model": model.model, **asked, model.cap_field: cap, "stream": False}
        return PreparedChat(model, json.dumps(request, ensure_ascii=False))

    def preview(self, prepared: PreparedChat) -> Preview:
        connection = prepared.model.endpoint.connection
        url, headers = masked_credentials(connection, by_name).added_to(
            url_of(connection, CHAT_PATH), _HEADERS.items()
        )
        return Preview("POST", url, dict(headers), prepared.body)

    def renew(self, revision: Revision) -> None:
        """A key needs no renewal."""

    def send(self, prepared: PreparedChat, timeout: float) -> Output:
        endpoint = prepared.model.endpoint
        credentials = credentials_for(endpoint)
        url, body = url_of(endpoint.connection, CHAT_PATH), prepared.body.encode()
        sending = send_request(
            endpoint, credentials, "POST", url, headers=_HEADERS.items(), body=body, timeout=timeout
        )
        with addresses_withheld(endpoint), sending as answer:
            check_accepted(answer, credentials)
            completion = _completion(answer.read(MAX_ANSWER_BYTES), credentials.secrets)
            return output_of(completion, credentials.secrets)


def _completion(answer: Response, secrets: Collection[str]) -> dict[str, Any]:
    """Only these fields: servers add their file paths, build numbers and timings."""
    body = parsed(answer.body)
    match answer.status, body:
        case 200, {"choices": [{"message": dict(message)} as choice, *_]} if (
            content := _text(message.get("content"), "text")
        ) is not None:
            assert isinstance(body, dict)
            reason = choice.get("finish_reason")
            refusal = _text(message.get("refusal") or _parts(message), "refusal")
            return {
                "content": content or refusal or "",
                **({"refusal": refusal} if refusal else {}),
                "finish_reason": reason if isinstance(reason, str) else None,
                "usage": _usage(body.get("usage")),
            }
        case _, {"error": {"message": str(said)}} | {"error": str(said)} | {"message": str(said)}:
            raise BadAnswer(
                f"The model's server answered {answer.status}: {quoted(said, secrets)}.", code="model_error"
            )
    raise BadAnswer(f"The model's server answered {answer.status}, with no chat completion.")


def _parts(message: dict[str, Any]) -> list[Any]:
    return content if isinstance(content := message.get("content"), list) else []


def _text(content: object, kind: str) -> str | None:
    """Of a list, the parts of this kind: others hold a model's thinking, or images. None if malformed."""
    if isinstance(content, list):
        texts = [
            part.get(kind) if isinstance(part, dict) and part.get("type", kind) == kind else None
            for part in content
        ]
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else "" if content is None else None


def _usage(usage: object) -> dict[str, int] | None:
    match usage:
        case {"prompt_tokens": int(prompt), "completion_tokens": int(completion)}:
            return {"prompt_tokens": prompt, "completion_tokens": completion}
    return None
