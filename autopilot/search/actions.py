"""What a tool does and what a query wants done, in the few actions that all APIs share."""

import re
from collections.abc import Sequence

from autopilot.search.words import stem, stems_of

Actions = dict[str, float]

# Each verb with the actions that it may mean, the likeliest first.
_VERBS = {
    "list": "list browse enumerate",
    "get list": "get retrieve fetch read return view inspect describe info information detail "
    "download load obtain",
    "list get": "show see display check what which who how when where is are am does did count review",
    "search list get": "search find query locate filter",
    "get search list": "look lookup",
    "create update": "make",
    "create": "create new add insert register generate submit upload draft build raise file log book "
    "place open start begin launch initiate issue publish post send give grant write save store record "
    "attach setup spin invite schedule",
    "update": "update edit change modify patch rename adjust alter amend correct fix replace upgrade "
    "downgrade increase decrease extend switch move mark reopen configure",
    "update create": "set put turn enable",
    "update delete": "close disable deactivate",
    "delete": "delete remove destroy erase drop discard purge clear wipe revoke kick rid "
    "trash prune uninstall",
    "delete update": "cancel stop end terminate undo",
}
_PHRASES = {
    "set up": "create",
    "kick off": "create other",
    "get rid": "delete",
    "take down": "delete",
    "throw away": "delete",
    "throw out": "delete",
    "look for": "search list",
}
_LIKELIHOODS = (1.0, 0.75, 0.6)
# Verbs that say nothing beyond their action.
PLAIN_VERBS = frozenset(
    stems_of(
        "list get retrieve fetch return show see look find create new make add update edit change modify "
        "delete remove set put take give info information detail"
    )
)
# Verbs that end something. Said in a query, each asks for the tools that call themselves so, and no others.
ENDINGS = frozenset(
    stems_of(
        "cancel stop end terminate close disable deactivate kill abort void dismiss reject decline leave "
        "detach disconnect reset archive expire ban block logout purge erase destroy wipe revoke flush "
        "forget invalidate truncate redact anonymize deregister"
    )
)


def _weighted(actions: str) -> Actions:
    return dict(zip(actions.split(), _LIKELIHOODS, strict=False))


_BY_VERB = {stem(verb): _weighted(actions) for actions, verbs in _VERBS.items() for verb in verbs.split()}
_BY_PHRASE = {tuple(stems_of(phrase)): _weighted(actions) for phrase, actions in _PHRASES.items()}
_OPENERS = frozenset(stems_of("i we want need would like to please can could you let me us help do"))
_UNDOING = re.compile(r"un(?!der|i[ftqvo]|til|paid|read|seen|sent|known|less)")
NEGATIONS = frozenset({"not", "t", "never", "without"})
# Any other verb, such as "refund" or "merge", most often does something.
_OTHER_VERB: Actions = {"create": 0.7, "other": 0.7, "update": 0.5}
_NO_VERB: Actions = {"list": 0.7, "get": 0.6}


def actions_wanted(stems: Sequence[str], *, opens_with_noun: bool) -> tuple[Actions, int | None]:
    """The actions that a query may mean, and the place of the verb that says so."""
    start = 2 if stems[:2] in (["how", "do"], ["how", "to"], ["how", "can"]) else 0
    while start < len(stems) - 1 and stems[start] in _OPENERS:
        start += 1
    rest = tuple(stems[start:])
    if rest[:2] in _BY_PHRASE:
        return _BY_PHRASE[rest[:2]], start
    if rest[:1] == ("take",) and {"off", "out", "away"} & set(rest):
        return _weighted("delete"), start
    if rest and rest[0] in _BY_VERB and not opens_with_noun:
        return _BY_VERB[rest[0]], start
    for place, each in enumerate(rest, start):  # As in "customer delete", or "slack: list channels".
        if each in NEGATIONS:
            break
        if each in PLAIN_VERBS and each in _BY_VERB and each != "new":
            return _BY_VERB[each], place
    if rest and _UNDOING.match(rest[0]) and not opens_with_noun:
        return _weighted("delete other update"), None
    return _NO_VERB if opens_with_noun else _OTHER_VERB, None


def action_of(method: str, verbs: Sequence[str], *, names_one: bool, reads: bool) -> str:
    """`verbs` are the words that may be the tool's verb. `names_one`: its path ends in an id."""
    stated = next((next(iter(_BY_VERB[verb])) for verb in verbs if verb in _BY_VERB), None)
    if "search" in verbs:
        return "search"
    if method == "DELETE":
        return "delete"
    if method in ("GET", "HEAD") or reads:
        return "list" if "list" in verbs or (stated != "get" and not names_one) else "get"
    if stated in ("create", "update", "delete"):
        return stated
    return "update" if method == "PATCH" else "other"
