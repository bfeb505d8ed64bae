"""Operations in which an argument chooses the action."""

import re
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from rwx.facts import Facts
from rwx.inputs import Field
from rwx.rules import vocabulary as words
from rwx.rules.reading import Reading
from rwx.verdict import READ_METHODS, Letter
from rwx.words import plain_text, segments_of, stem, words_of

_LAST_TEMPLATE = re.compile(r"\{([^{}/]+)\}/?$")
_JSON_PATCH = frozenset({"add", "copy", "move", "remove", "replace", "test"})


class Choice(NamedTuple):
    letter: Letter | None
    """The tightest of the choices, or None where they are not listed."""

    reason: str
    verb: str = ""


def choice_in(facts: Facts, reading: Reading) -> Choice | None:
    verbs = {verb.text for verb in reading.verbs}
    # In "list the events", an optional `action` filters the answer and does nothing.
    only_reads = verbs <= words.READ_VERBS and (bool(verbs) or facts.method in READ_METHODS)
    found = [
        choice
        for field in _fields(facts)
        if _chooses(field, facts, verbs, only_reads=only_reads) and (choice := _choice(field, facts.method))
    ]
    if not found and facts.method not in READ_METHODS and _is_batch(facts, verbs):
        return Choice(None, "It carries other requests, and the document does not list which.")
    if facts.method not in READ_METHODS:
        found += _offered(facts.summary) + _offered(facts.description)
    return max(found, key=lambda choice: choice.letter or "w?", default=None)


def _offered(prose: str) -> list[Choice]:
    """In "Get or set the limit" and "Create, update and delete pools" the text lists the choices."""
    opening = dropwhile(
        words.PREAMBLE.__contains__, map(stem, words_of(plain_text(prose).partition(". ")[0]))
    )
    verbs = list(takewhile(lambda word: word in words.VERBS or word in ("and", "or"), opening))
    if not verbs or verbs[0] not in words.VERBS:
        return []
    # Any other verb may be a noun, as in "Create or update run settings" and "List delete markers".
    offered = [verb for before, verb in pairwise(verbs) if before == "or" and verb in words.VERBS]
    offered = [verb for verb in offered if verb != "remove"]  # "Add or remove tags" goes both ways.
    if "delete" in verbs[1:] and verbs[0] in words.CREATE_VERBS | words.EDIT_VERBS:
        offered.append("delete")
    letter, verb = max(((_letter_of(verb, "POST"), verb) for verb in offered), default=("r", ""))
    if letter <= _letter_of(verbs[0], "POST"):
        return []
    return [Choice(letter, f'The text lists several actions, and the tightest is "{verb}".', verb)]


def _fields(facts: Facts) -> list[Field]:
    """A path's last argument counts even where no parameter describes it."""
    fields = [field for field in facts.fields if field.place not in ("answer", "nested")]
    last = _LAST_TEMPLATE.search(facts.path)
    if last and not any((field.name, field.place) == (last[1], "path") for field in fields):
        fields.append(Field(last[1], "path", required=True))
    return fields


def _chooses(field: Field, facts: Facts, verbs: set[str], *, only_reads: bool) -> bool:
    name = words_of(field.name)
    named = bool(name) and name[-1] in words.SELECTORS
    if field.place == "path":
        if field.values:
            return named or all(map(_verb_in, field.values))
        # In `/commands/{command}` it is an id.
        before = segments_of(facts.path.partition(f"{{{field.name}}}")[0])[-1:]
        is_id = named and any(f"{name[-1]}s" in segment for segment in before) and facts.method != "POST"
        return named and facts.path.rstrip("/").endswith(f"{{{field.name}}}") and not is_id
    if not named or (only_reads and (verbs or not field.required)) or _is_json_patch(field, facts):
        return False
    if field.values:
        return verbs.isdisjoint(words.CREATE_VERBS)  # A new firewall rule's `action` is only stored.
    return len(name) == 1 and field.required and not verbs


def _is_json_patch(field: Field, facts: Facts) -> bool:
    """Its "remove" takes a field off, which another patch puts back."""
    has_path = field.name.lower() == "op" and any(each.name.lower() == "path" for each in facts.fields)
    return has_path and {value.lower() for value in field.values} <= _JSON_PATCH


def _choice(field: Field, method: str) -> Choice | None:
    chooses = f'The argument "{field.name}" chooses the action'
    verbs = {value: _verb_in(value) for value in field.values}
    known = [(_letter_of(verb, method), verb, value) for value, verb in verbs.items() if verb]
    letter, verb, value = max(known, default=("r", "", ""))
    if not verbs:
        return Choice(None, f"{chooses}, and its choices are not listed.")
    if letter != "x" and field.place == "path" and len(known) < len(verbs):
        return Choice(None, f"{chooses}, and no word says what some of its choices do.")
    if letter == "r":
        return None
    return Choice(letter, f'{chooses}, and its tightest choice is "{value[:60]}".', verb)


def _verb_in(value: str) -> str:
    found = words_of(value)
    return next((word for word in found[:1] + found[-1:] if word in words.VERBS), "")


def _letter_of(verb: str, method: str) -> Letter:
    if verb in words.READ_VERBS or (method in READ_METHODS and verb in words.NOUNS_IN_A_READ):
        return "r"
    return "x" if verb in words.ONE_WAY_VERBS else "w"


def _is_batch(facts: Facts, verbs: set[str]) -> bool:
    segments = segments_of(facts.path)
    carried = {field.name.lower() for field in facts.fields if field.place == "item"}
    has_requests = "method" in carried and not carried.isdisjoint(words.REQUEST_ADDRESSES)
    is_route = bool(segments) and " ".join(segments[-1]) in words.BATCH_ROUTES
    # `/contacts/batch` without a verb most often creates contacts.
    return (has_requests and verbs.isdisjoint(words.EDIT_VERBS)) or (is_route and len(segments) == 1)
