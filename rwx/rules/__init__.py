"""The mechanical engine: the method sets a floor, and words raise or lower it."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from rwx.facts import Facts
from rwx.rules import signs
from rwx.rules import vocabulary as words
from rwx.rules.choices import Choice, choice_in
from rwx.rules.reading import Reading, Word, read
from rwx.rules.vocabulary import Kind
from rwx.verdict import READ_METHODS, WRITE_METHODS, Evidence, Letter, Marker, Verdict
from rwx.words import plain_text

_RECOVERABLE = re.compile(
    r"soft[- ]?delet\w+|(?:to|into) (?:the )?(?:trash|recycle bin)|can be (?:restored|recovered|undeleted)",
    re.IGNORECASE,
)
_EVENT_STREAM = re.compile(r"subscribe.*\b(?:SSE|server-sent)\b", re.IGNORECASE)
_FOR_GOOD = re.compile(r"permanent|hard[- ]?delet|purge|empty|irreversibl|n't|\bnot\b|cannot", re.IGNORECASE)


class Ruling(NamedTuple):
    verdict: Verdict
    rule: str
    """A short name for the rule that decided, which the local model takes as a feature."""

    is_firm: bool = False
    """A model may raise such a letter, and never lowers it."""

    read_caution: str = ""
    """What speaks against running it unasked, should a model find that it reads."""


class _Finding(NamedTuple):
    letter: Letter
    rule: str
    reason: str
    kind: Kind | None = None
    is_firm: bool = False


def apply_rules(facts: Facts) -> Ruling:
    method = facts.method
    reading = read(facts)
    floor, finding = _floor(method), _finding(facts, reading)
    choice = choice_in(facts, reading) if method in READ_METHODS | WRITE_METHODS else None
    if (chosen := _chosen(choice, method)) and chosen.letter >= (finding or floor).letter:
        finding = chosen
    evidence: Evidence = "list" if finding else "floor"
    letter, rule, reason, kind, is_firm = finding or floor
    destructive = letter == "x" and (method == "DELETE" or kind is Kind.REMOVAL)
    verdict = Verdict(letter, _marker(method, letter), evidence, destructive, reason)
    caution = signs.reveals_secrets(facts) or (choice.reason if choice and not choice.letter else "")
    if method in READ_METHODS:
        caution = caution or signs.may_act(facts, reading)
    if letter == "r" and caution:
        verdict = verdict.doubted(caution)
    return Ruling(verdict, f"{rule} {kind.name.lower()}" if kind else rule, is_firm, caution)


def _chosen(choice: Choice | None, method: str) -> _Finding | None:
    """A write whose choices are unknown may do anything. Such a GET is only doubted."""
    if choice is None or (choice.letter is None and method in READ_METHODS):
        return None
    kind = words.ONE_WAY_VERBS.get(choice.verb)
    return _Finding(choice.letter or "x", "choice", choice.reason, kind, is_firm=True)


def _floor(method: str) -> _Finding:
    if method in READ_METHODS:
        return _Finding("r", "floor", f"{method} reads, and no word says that this one acts.")
    if method in ("PUT", "PATCH"):
        return _Finding("w", "floor", f"{method} edits, and no word says that this edit is for good.")
    if method == "DELETE":
        return _Finding("x", "floor", "DELETE removes, and the text promises no way back.")
    return _Finding("x", "floor", f"{method} may do anything, and no word says that this can be undone.")


def _marker(method: str, letter: Letter) -> Marker:
    if method in READ_METHODS and letter == "r":
        return "settled"
    if letter != "x":
        return "loose"
    return "tight" if method in READ_METHODS | WRITE_METHODS else "settled"


def _finding(facts: Facts, reading: Reading) -> _Finding | None:
    if facts.method in READ_METHODS:
        return _read(facts, reading)
    if facts.method in WRITE_METHODS:
        return _write(facts, reading)
    if facts.method == "DELETE":
        return _recoverable_delete(facts)
    return None


def _read(facts: Facts, reading: Reading) -> _Finding | None:
    acts = None if _EVENT_STREAM.search(plain_text(facts.summary)) else _read_that_acts(reading)
    if sign := signs.hands_out_credential(facts, reading):
        return _Finding("x", "noun", sign, Kind.CREDENTIAL, is_firm=True)
    if acts is None:
        return None
    # The model has seen few GETs that act. It is only better on a lone word, and on "create a picture".
    is_said_twice = len(reading.verbs) > 1 and not _first(reading.verbs, words.CREATE_VERBS)
    return acts._replace(is_firm=is_said_twice or acts.kind in (Kind.REMOVAL, Kind.CANCELLATION))


def _write(facts: Facts, reading: Reading) -> _Finding | None:
    if facts.method == "POST" and (sign := signs.called_a_query(facts, reading)):
        return _handed_out(reading) or _Finding("r", "read-verb", sign)
    found = _post(reading) if facts.method == "POST" else _edit_for_good(reading)
    if found and found.letter == "r":
        return found
    sign, kind = signs.gives_power(facts, reading), Kind.ACCESS
    if not sign:
        sign, kind = signs.points_outside(facts, reading), Kind.DATA_FLOW
    if not (sign := sign or signs.said_to_be_for_good(facts)):
        return found
    if found and found.rule == "verb":
        return found._replace(is_firm=True)
    return _Finding("x", "noun", sign, kind, is_firm=True)


def _read_that_acts(reading: Reading) -> _Finding | None:
    if _first(reading.verbs, words.READ_VERBS):
        return None
    acting = [verb for verb in reading.verbs if verb.text not in words.HARMLESS_IN_A_READ]
    if verb := _first(acting, words.ONE_WAY_VERBS):
        return _one_way("verb", verb, words.ONE_WAY_VERBS[verb.text])
    if acting:
        return _guarded(reading) or _Finding("w", "write-verb", f"The verb {acting[0]} changes something.")
    return None


def _post(reading: Reading) -> _Finding | None:
    verbs, things = reading.verbs, reading.things
    if detached := _detached(reading):
        return detached
    if one_way := _one_way_verb(reading):
        return one_way
    if verbs and all(verb.text in words.READ_VERBS for verb in verbs):
        return _handed_out(reading) or _Finding("r", "read-verb", f"The verb {verbs[0]} only reads.")
    if verb := _first(verbs, words.SWITCH_VERBS):
        return _Finding("w", "switch-verb", f"What the verb {verb} does can be switched back.")
    if guarded := _guarded(reading):
        return guarded
    if not _first(verbs, words.CREATE_VERBS) and (verb := _first(verbs, words.EDIT_VERBS)):
        return _Finding("w", "edit-verb", f"The verb {verb} is an edit, which another edit puts back.")
    if thing := _first(things, words.ONE_WAY_NOUNS):
        return _one_way("noun", thing, words.ONE_WAY_NOUNS[thing.text])
    if thing := _first(things, words.CONTENT_NOUNS):
        return _Finding("w", "content-noun", f"The noun {thing} is content, which is only stored.")
    return None


def _edit_for_good(reading: Reading) -> _Finding | None:
    if _detached(reading):
        return None
    if one_way := _one_way_verb(reading):
        return one_way
    return None if _first(reading.verbs, words.SWITCH_VERBS) else _guarded(reading)


def _one_way_verb(reading: Reading) -> _Finding | None:
    if verb := _first(reading.verbs, words.ONE_WAY_VERBS):
        return _one_way("verb", verb, words.ONE_WAY_VERBS[verb.text])
    if (verb := _first(reading.verbs, {"stop"})) and _first(reading.things, words.RUNNING_NOUNS):
        return _one_way("verb", verb, Kind.CANCELLATION)._replace(is_firm=True)
    return None


def _recoverable_delete(facts: Facts) -> _Finding | None:
    text = f"{plain_text(facts.summary)} {plain_text(facts.description)}"
    if (promise := _RECOVERABLE.search(text)) and not _FOR_GOOD.search(text):
        return _Finding("w", "recoverable", f'The text says "{promise[0]}", so this delete can be undone.')
    return None


def _detached(reading: Reading) -> _Finding | None:
    one_way = {verb.text for verb in reading.verbs if verb.text in words.ONE_WAY_VERBS}
    if one_way == {"remove"} and (thing := _first(reading.things, words.DETACHABLE_NOUNS)):
        return _Finding("w", "detach", f"What is taken off ({thing}) can be put back.")
    return None


def _guarded(reading: Reading) -> _Finding | None:
    thing = _first(reading.things, words.GUARDED_NOUNS)
    if thing is None:
        # What lies under `/roles/{id}` or `/webhooks/{id}` is often part of it.
        above = _first(reading.path, words.GUARDED_NOUNS)
        return _one_way("word", above, words.GUARDED_NOUNS[above.text]) if above else None
    finding = _one_way("noun", thing, words.GUARDED_NOUNS[thing.text])
    if thing.text in words.SECRET_NOUNS and _first(reading.verbs, words.EDIT_VERBS):
        return finding._replace(rule="sets-credential", is_firm=True)
    sets_it = _first(reading.verbs, words.EDIT_VERBS | words.CREATE_VERBS)
    return finding._replace(is_firm=bool(sets_it) and finding.kind is Kind.DATA_FLOW)


def _handed_out(reading: Reading) -> _Finding | None:
    """A POST that "gets" a token is a sign-in."""
    thing = _first(reading.things, words.SECRET_NOUNS)
    return _one_way("noun", thing, Kind.CREDENTIAL) if thing else None


def _one_way(part_of_speech: str, word: Word, kind: Kind) -> _Finding:
    reason = f"The {part_of_speech} {word} marks a call that {kind.value}."
    is_plain = part_of_speech == "verb" and word.text in words.PLAIN_VERBS
    return _Finding("x", part_of_speech, reason, kind, is_firm=is_plain)


def _first(found: Iterable[Word], wanted: Container[str]) -> Word | None:
    return next((word for word in found if word.text in wanted), None)
