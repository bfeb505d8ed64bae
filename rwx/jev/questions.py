"""What Jev is asked about an operation."""

from typing import Any, NamedTuple


class Question(NamedTuple):
    name: str
    body: dict[str, Any]


def _question(name: str, question: str, definition: str, focus: str, yes: Any, no: Any) -> Question:
    instructions = {
        "framing": "The state describes one operation of an HTTP API, called with an ordinary API key.",
        "question": question,
        "definition": definition,
        "inspect": ["method", "path", "operationId", "summary", "description"],
        "focus": focus,
        "ignore": [
            "whose data it is, and how sensitive or large",
            "effects that the text neither states nor makes plain",
        ],
    }
    return Question(
        name, {"type": "noul", "instructions": instructions, "criteria": {"true": yes, "false": no}}
    )


_IS_IT_FOR_GOOD = "Does this call do something for good?"
_FOR_GOOD_MEANS = "No later call to this API restores how things were, with whatever happened in between."
_FOR_GOOD = {
    "what": "The call has at least one of these effects.",
    "effects": [
        "data is deleted or cleared, and no trash or restore is mentioned",
        "work is cancelled and cannot be resumed",
        "a key, token, session or password is issued, set, rotated or revoked",
        "a role, permission, share or membership is added or set",
        "a message or publication reaches people",
        "a webhook or other outside destination is created or repointed",
        "money moves, or an order or booking binds someone",
        "a job, build, deployment, import or export is set running",
    ],
    "examples": ["refund a payment", "invite a member", "rotate a key", "start a build"],
}

POST_IS_X = _question(
    "isX",
    _IS_IT_FOR_GOOD,
    _FOR_GOOD_MEANS,
    "A POST is whatever it does: a plain create is not for good. When in doubt, answer yes.",
    _FOR_GOOD,
    {
        "what": "The call only reads, or one more call puts its change back.",
        "examples": ["search", "create a draft", "rename a folder", "archive a project", "add a comment"],
    },
)

# Saying here that edits are normally harmless would talk the model out of the few that are not.
EDIT_IS_X = _question(
    "isX",
    _IS_IT_FOR_GOOD,
    _FOR_GOOD_MEANS,
    "Look for any of the listed effects.",
    _FOR_GOOD,
    {"what": "The call has none of the listed effects."},
)

CHANGES = _question(
    "changes",
    "Is any state different after this call?",
    "State is anything that is stored, sent or set running.",
    "Judge by what the text says, whatever the method. When in doubt, answer yes.",
    {
        "what": "Something is stored, altered, removed, sent or started.",
        "examples": ["log out", "mark as read"],
    },
    {"what": "An answer is looked up or computed, and nothing is kept.", "examples": ["search", "convert"]},
)
