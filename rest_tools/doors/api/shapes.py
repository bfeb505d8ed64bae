"""What the routes answer, for the API's OpenAPI document."""

from autopilot.doors.api.shapes import FLAG, LETTER, NUMBER, POLICY, TEXT, list_of, maybe, one_of, shape
from rwx.verdict import MARKERS

_LABELLED = {
    "operation": TEXT,
    "operation_id": maybe(TEXT),
    "letter": LETTER,
    "marker": one_of(list(MARKERS)),
    "confirmed": FLAG,
}
_STATUS = one_of(["unchanged", "changed", "gone"])

DOCUMENT = shape(
    hash=TEXT,
    title=TEXT,
    servers=list_of(TEXT),
    security_schemes=list_of(shape(name=TEXT, type=TEXT, flows=list_of(TEXT))),
    operations=list_of(
        shape(**_LABELLED, changes_data=FLAG, agent_sized=FLAG, shareable=FLAG, reason=maybe(TEXT))
    ),
    unread_files=list_of(shape(file=TEXT, reason=TEXT)),
    overlays=list_of(TEXT),
    warnings=list_of(TEXT),
    nothing_to_share=maybe(TEXT),
    shared_tools=list_of(shape(api=TEXT, tool=TEXT, status=_STATUS, changes=list_of(TEXT))),
)
OVERVIEW = shape(
    apis=list_of(
        shape(
            name=TEXT,
            document=TEXT,
            server=TEXT,
            auth=TEXT,
            capabilities=list_of(POLICY),
            judged_tighter=NUMBER,
        )
    ),
    documents=list_of(shape(hash=TEXT, title=TEXT, version=TEXT)),
)
_LETTERS = list_of(
    shape(**_LABELLED, tool=maybe(TEXT), reason=TEXT, caution=maybe(TEXT), tighter=maybe(TEXT))
)
LABELS = shape(operations=_LETTERS)
DECIDED = shape(operations=_LETTERS, left_out=_LETTERS)
