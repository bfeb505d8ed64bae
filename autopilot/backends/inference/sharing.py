"""Sharing a model."""

from dataclasses import replace

from autopilot.access.backend import JSON
from autopilot.access.capabilities import Label, Tool
from autopilot.backends.addresses import connection_to, url_of
from autopilot.backends.inference.backend import CHAT_PATH
from autopilot.backends.inference.model import KIND, Model
from autopilot.backends.outputs import MAX_ANSWER_BYTES, check_accepted, parsed
from autopilot.errors import CallFailed, Invalid, NotReady
from autopilot.models.capabilities import LETTERS
from autopilot.net import is_local
from autopilot.options import Option, Settings
from autopilot.people.actors import Actor
from autopilot.services.connection import Connection
from autopilot.services.credentials import credentials_for
from autopilot.services.endpoint import Endpoint
from autopilot.services.sending import quoted, send_request
from autopilot.setup.kinds import Offering
from autopilot.setup.plans import Action
from autopilot.setup.services import kept_settings, share_tools, shared_under, tool_name
from autopilot.text import suggestion

OPERATION = "chat"
_LOOK_SECONDS = 5


LETTER = Option(
    "letter", "text", "Letter", "By default r on this computer, and x elsewhere.", choices=LETTERS
)


def add_model(name: str, given: Settings, *, by: Actor) -> Action:
    """Share a model as the tool NAME_chat, or change the one of that name. Its server need not be up."""
    by.check_owner()
    notes = _doubts(_model(name, given))
    return share_tools(lambda: replace(model_offering(name, given), notes=notes), given, by=by)


def model_offering(name: str, given: Settings) -> Offering:
    model = _model(name, given)
    return Offering(name, KIND, model.dump(), [_tool(name, model, _label(name, model, given))])


def _model(name: str, given: Settings) -> Model:
    stored = kept_settings(name, KIND)
    kept = Endpoint.load(stored).connection if stored else Connection()
    url = _base_url(given["url"].strip()) if given.get("url") else kept.server
    if not url:
        raise Invalid("A new model needs --url, such as http://localhost:11434/v1, and --model.")
    if given.get("auth") == "oauth":
        raise Invalid("A model takes a key, and cannot sign in by OAuth.")
    return Model.changed(stored, Endpoint(connection_to(url, kept, given)), given)


def _base_url(url: str) -> str:
    """People give the bare server, the API's base, or the whole route."""
    base, mark, query = url.partition("?")
    base = base.rstrip("/")
    if base.count("/") == 2:
        base += "/v1"
    return base.removesuffix(CHAT_PATH) + mark + query


def _label(name: str, model: Model, given: Settings) -> Label:
    server = model.endpoint.connection.server
    label = Label(reason="The input leaves this computer, and the call may be billed.")
    if is_local(server):
        label = Label("r", "settled", reason="A model on this computer changes nothing.")
    earlier = shared_under(name).get(OPERATION)
    if earlier and earlier.revision.confirmed:
        # The owner's letter was for that server. On another, it holds unless it is the looser.
        same_server = Model.of(earlier.revision).endpoint.connection.is_on(server)
        wanted = given.get("letter") or "letter" not in given.get("unset", ())
        if wanted and (same_server or earlier.revision.letter >= label.letter):
            label = Label.of(earlier.revision)
    return label.corrected(given["letter"]) if given.get("letter") else label


def _tool(name: str, model: Model, label: Label) -> Tool:
    # llama.cpp and vLLM may know a model by its path, which is none of a caller's business.
    summary = f"Chat with the language model {model.model.rstrip('/').rpartition('/')[2]}"
    description = model.description or (
        f"{summary}. Send the whole conversation each time. An answer has up to {model.max_tokens:,} tokens."
    )
    return Tool(
        OPERATION, tool_name(name, OPERATION), model.input_schema, model.dump(), label, summary, description
    )


def _doubts(model: Model) -> list[str]:
    """No more than advice: a server may be down just now, have no list, or answer to any name."""
    try:
        credentials = credentials_for(model.endpoint)
        url, accept = url_of(model.endpoint.connection, "/models"), [("Accept", JSON)]
        with send_request(
            model.endpoint, credentials, "GET", url, headers=accept, timeout=_LOOK_SECONDS
        ) as coming:
            check_accepted(coming, credentials)
            answer = coming.read(MAX_ANSWER_BYTES)
    except NotReady:
        return []  # Readiness tells of it.
    except CallFailed as failure:
        return [f"The server's models could not be listed. {failure.message}"]
    match parsed(answer.body):
        case {"data": list(entries)} if answer.status == 200:
            names = [
                quoted(str(each.get("id")), credentials.secrets) for each in entries if isinstance(each, dict)
            ]
        case _:
            return [f"The server answered {answer.status}, with no list of models. Is the address right?"]
    if model.model in names or f"{model.model}:latest" in names:
        return []
    hint = suggestion(model.model, names) or f" It lists: {', '.join(names[:10]) or 'none'}."
    return [f"The server does not list the model {model.model}.{hint}"]
