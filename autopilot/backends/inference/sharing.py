"""Sharing a model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from autopilot.access.backend import JSON
from autopilot.access.capabilities import Label, Tool
from autopilot.access.policies import PolicyChange, set_policy
from autopilot.backends.endpoint import Endpoint
from autopilot.backends.inference.backend import CHAT_PATH
from autopilot.backends.inference.model import CAP_FIELDS, KIND, Model
from autopilot.backends.outputs import MAX_ANSWER_BYTES, parsed, quoted
from autopilot.backends.publishing import (
    Added,
    kept_settings,
    owners_label,
    publish_tools,
    shared_under,
    tool_name,
    versioned,
)
from autopilot.errors import CallFailed, Invalid, NotReady
from autopilot.net import is_local, origin_of
from autopilot.services.secrets import secret_value
from autopilot.store import write
from autopilot.text import suggestion

OPERATION = "chat"
_MOST = {"max_tokens": 1_000_000, "max_input_chars": 8_000_000}
_LOOK_SECONDS = 5


@dataclass(frozen=True)
class ModelRequest:
    """What is left empty stays as it was for this name, or takes its default."""

    name: str
    endpoint: Endpoint = field(default_factory=Endpoint)
    model: str = ""
    max_tokens: int | None = None
    max_input_chars: int | None = None
    cap_field: str = ""
    description: str = ""
    letter: str = ""
    drop: Sequence[str] = ()  # Names of kept secrets and headers to do without.
    policy: PolicyChange = field(default_factory=PolicyChange)


def add_model(request: ModelRequest, *, by: str) -> Added:
    """Share a model as the tool NAME_chat, or change the one of that name. Its server need not be up."""
    with write():
        stored = kept_settings(request.name, KIND)
        kept = Model.load(stored) if stored else None
        model = _laid_over(request, kept)
        tool = _tool(request.name, model, _label(request, model, kept))
        capabilities, statuses = publish_tools(request.name, KIND, asdict(model), [tool], by=by)
        set_policy(capabilities, request.policy, by=by)
    return Added(request.name, capabilities, statuses, notes=_doubts(model))


def _laid_over(request: ModelRequest, kept: Model | None) -> Model:
    if kept is None and not (request.endpoint.url and request.model.strip()):
        raise Invalid("A new model needs --url, such as http://localhost:11434/v1, and --model.")
    endpoint = request.endpoint.laid_over(kept.endpoint if kept else None, request.drop)
    given = {
        "model": request.model.strip(),
        "max_tokens": request.max_tokens,
        "max_input_chars": request.max_input_chars,
        "cap_field": request.cap_field,
        "description": request.description,
    }
    settings = asdict(kept) if kept else {}
    settings |= {name: value for name, value in given.items() if value not in ("", None)}
    if request.endpoint.url:
        endpoint = replace(endpoint, url=_base_url(endpoint.url))
    model = Model(**{**settings, "endpoint": endpoint})
    for name, most in _MOST.items():
        if not 1 <= getattr(model, name) <= most:
            raise Invalid(f"{name.replace('_', '-')} must be between 1 and {most:,}.")
    if model.cap_field not in CAP_FIELDS:
        raise Invalid(f"cap-field must be {' or '.join(CAP_FIELDS)}.")
    if not model.model.isprintable():
        raise Invalid("The model's name holds a control character.")
    return model


def _base_url(url: str) -> str:
    """People give the bare server, the API's base, or the whole route."""
    base, mark, query = url.partition("?")
    base = base.rstrip("/")
    if base.count("/") == 2:
        base += "/v1"
    return base.removesuffix(CHAT_PATH) + mark + query


def _label(request: ModelRequest, model: Model, kept: Model | None) -> Label:
    if request.letter:
        return owners_label(request.letter)
    earlier = shared_under(request.name).get(OPERATION)
    same_server = kept and origin_of(kept.endpoint.url) == origin_of(model.endpoint.url)
    if earlier and earlier.revision.confirmed and same_server:
        return Label.of(earlier.revision)
    if is_local(model.endpoint.url):
        return Label("r", "settled", reason="A model on this computer changes nothing.")
    return Label(reason="The input leaves this computer, and the call may be billed.")


def _tool(name: str, model: Model, label: Label) -> Tool:
    # llama.cpp and vLLM may know a model by its path, which is none of a caller's business.
    summary = f"Chat with the language model {model.model.rstrip('/').rpartition('/')[2]}"
    description = model.description or (
        f"{summary}. Send the whole conversation each time. An answer has up to {model.max_tokens:,} tokens."
    )
    config = versioned(asdict(model))
    return Tool(
        OPERATION, tool_name(name, OPERATION), model.input_schema, config, label, summary, description
    )


def _doubts(model: Model) -> list[str]:
    """No more than advice: a server may be down just now, have no list, or answer to any name."""
    try:
        secrets = {name: secret_value(name) for name in model.endpoint.secret_names}
        answer = model.endpoint.fetch(
            "GET",
            secrets,
            path="/models",
            headers={"Accept": JSON},
            timeout=_LOOK_SECONDS,
            max_bytes=MAX_ANSWER_BYTES,
        )
    except NotReady:
        return []  # Readiness tells of it.
    except CallFailed as failure:
        return [f"The server's models could not be listed. {failure.message}"]
    match parsed(answer.body):
        case {"data": list(entries)} if answer.status == 200:
            names = [
                quoted(str(each.get("id")), secrets.values()) for each in entries if isinstance(each, dict)
            ]
        case _:
            return [f"The server answered {answer.status}, with no list of models. Is the address right?"]
    if model.model in names or f"{model.model}:latest" in names:
        return []
    hint = suggestion(model.model, names) or f" It lists: {', '.join(names[:10]) or 'none'}."
    return [f"The server does not list the model {model.model}.{hint}"]
