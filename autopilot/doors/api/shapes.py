"""What the API answers, for its OpenAPI document. The `*_as_json` functions make the answers."""

from typing import Any

from autopilot.invocations.outcomes import OUTCOMES
from autopilot.models import Audience, Mode, State, WaitingFor

Schema = dict[str, Any]

TEXT: Schema = {"type": "string"}
FLAG: Schema = {"type": "boolean"}
NUMBER: Schema = {"type": "number"}
ANY: Schema = {}
LETTER: Schema = {"type": "string", "enum": ["r", "w", "x"]}


def shape(**properties: Schema) -> Schema:
    """An object with at least these keys."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def maybe(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_of(values: list[str]) -> Schema:
    return {"type": "string", "enum": values}


PROBLEM = shape(code=TEXT, message=TEXT)
ERROR = shape(error=PROBLEM)
SUMMARY = shape(
    id=TEXT,
    capability=TEXT,
    tool=TEXT,
    requester=TEXT,
    requester_name=TEXT,
    state=one_of(State.values),
    waiting_for=maybe(one_of(WaitingFor.values)),
    outcome=one_of(list(OUTCOMES)),
    status=maybe(NUMBER),
    created_at=TEXT,
    expires_at=TEXT,
)
INVOCATION = shape(
    **SUMMARY["properties"], output=ANY, error=maybe(PROBLEM), result=maybe(TEXT), link=maybe(TEXT)
)
REQUEST = shape(
    **INVOCATION["properties"],
    input=ANY,
    advice=maybe(TEXT),
    letter=maybe(LETTER),
    request=maybe(shape(method=TEXT, url=TEXT, headers={"type": "object"}, body=maybe(TEXT))),
    repeats=maybe(TEXT),
    repeated=maybe(SUMMARY),
    decoded={"type": "object", "additionalProperties": TEXT},
    input_omitted={"type": "boolean"},
)
HISTORY = shape(invocations=list_of(SUMMARY), more_before=TEXT) | {"required": ["invocations"]}
GROUP = shape(
    requester=TEXT,
    requester_name=TEXT,
    tool=TEXT,
    count=NUMBER,
    common=list_of(TEXT),
    rows=list_of(shape(id=TEXT, differs=list_of(TEXT), whole=FLAG)),
)
DECIDED = shape(invocations=list_of(SUMMARY), refused=list_of(shape(id=TEXT, error=PROBLEM)))
CURRENT = shape(
    read=INVOCATION,
    url=TEXT,
    changes=maybe(list_of(shape(field=TEXT, now=maybe(TEXT), after=TEXT))),
    left_out=list_of(TEXT),
)
RECEIPT = shape(
    version=NUMBER,
    provider=TEXT,
    requester=TEXT,
    descriptor=TEXT,
    grant=maybe(TEXT),
    invocation=TEXT,
    result=TEXT,
)
TOOL = shape(id=TEXT, name=TEXT, summary=TEXT, letter=LETTER)
TOOL_IN_FULL = shape(**TOOL["properties"], description=TEXT, input_schema={"type": "object"}, descriptor=TEXT)
POLICY = shape(
    id=TEXT,
    tool=TEXT,
    letter=LETTER,
    mode=one_of(Mode.values),
    effective_mode=one_of(Mode.values),
    access=one_of(Audience.values),
    ready=FLAG,
    problem=maybe(TEXT),
)
GRANT = shape(capability=TEXT, tool=TEXT, holder=TEXT, state=TEXT, by_hand=FLAG, ask=FLAG)
ACCESS = shape(
    tool=TEXT, service=TEXT, letter=LETTER, mode=maybe(TEXT), reason=one_of(["grant", "audience", "barred"])
)
IDENTITY = shape(id=TEXT, name=TEXT)
OFFER = shape(
    capability=TEXT, tool=TEXT, letter=LETTER, marker=TEXT, audience=TEXT, expires_at=TEXT, offer=TEXT
)
AUDIT_ENTRY = shape(at=TEXT, actor=TEXT, action=TEXT, subject=TEXT, detail={"type": "object"})


def planned(schema: Schema) -> Schema:
    """The answer of a route that changes the terms."""
    change = shape(subject=TEXT, change=TEXT, loosens=FLAG, tools=list_of(TEXT))
    plan = shape(plan=TEXT, dry_run=FLAG, changes=list_of(change), starts=list_of(TEXT), ends=list_of(TEXT))
    return {**plan, "properties": schema["properties"] | plan["properties"]}


SHARED = planned(
    shape(
        name=TEXT,
        capabilities=list_of(
            shape(**POLICY["properties"] | {"id": maybe(TEXT)}, operation=TEXT, status=TEXT)
        ),
        skipped=list_of(shape(operation=TEXT, reason=TEXT)),
        needs=list_of(TEXT),
    )
)
REMOVED = planned(shape(removed=list_of(shape(id=TEXT, tool=TEXT))))
