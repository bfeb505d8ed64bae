"""Find the verbs of an operation, and the things that they act on."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from rwx.facts import Facts
from rwx.rules.vocabulary import GUARDED_NOUNS, PREAMBLE, PREPOSITIONS, READ_VERBS, VERBS, WRAPPER_NOUNS
from rwx.words import PARAMETER, plain_text, segments_of, stem, words_of

_TWO_WORD_VERB = re.compile(r"\b(log|sign)s? (in|out|off|on|up)\b")
_SENTENCE_END = re.compile(r"[.(;,] |\(")
_LETS_ONE = re.compile(r"\b(?:allows|enables) (?:an? |the )?\w+ to\b", re.IGNORECASE)
_NAME_PART = re.compile(r"[./#:]|(?<=[a-z])_(?=[A-Z])")
# `/#Action=DeleteUser` and `/#X-Amz-Target=Service.DeleteUser` name their operation after the path.
_NAMED_ACTION = re.compile(r"[#?](?:action|cmd|command|method|op|x-amz-target)=(?:\w+\.)*+", re.IGNORECASE)
_NOT_A_THING = frozenset({"all", "batch", "bulk", "by", "id", "ids", "json", "me", "v"})


class Word(NamedTuple):
    text: str
    place: str

    def __str__(self) -> str:
        return f'"{self.text}" in the {self.place}'


class Reading(NamedTuple):
    verbs: list[Word]
    things: list[Word]
    path: list[Word]
    """Every word of the path."""


def read(facts: Facts) -> Reading:
    """Each of path, name and summary gives at most one verb; the description only stands in for them."""
    phrases = {
        "path": _path_phrase(facts.path),
        "name": _name_phrase(facts.operation_id, facts.method),
        "summary": _sentence_phrase(facts.summary),
    }
    if not phrases["summary"][0]:
        phrases["description"] = _sentence_phrase(facts.description)
    verbs = [Word(verb, place) for place, (verb, _) in phrases.items() if verb]
    things = [Word(stem(thing), place) for place, (_, thing) in phrases.items() if thing]
    path = [Word(stem(word), "path") for segment in segments_of(facts.path) for word in segment]
    return Reading(verbs, things, path)


def _path_phrase(path: str) -> tuple[str, str]:
    """The verb is in the last literal segment. A plural there (`/runs`) is a collection, not a verb."""
    segments = segments_of(_NAMED_ACTION.sub("/", path))
    literals = [_joined(segment) for segment in segments if segment != [PARAMETER]]
    if not literals:
        return "", ""
    last = literals[-1]
    # In `/vehicles-for-stop` the last word is a noun.
    ends = (last[0], last[-1]) if PREPOSITIONS.isdisjoint(last) else (last[0],)
    verb = next((word for word in ends if word in VERBS), "")
    if len(last) > 1 and verb == last[0] and verb not in READ_VERBS and stem(last[-1]) != last[-1]:
        verb = ""  # `/deploy_keys` and `/sync-jobs` are collections too
    phrases = (_before_preposition([word for word in segment if word != verb]) for segment in literals[-3:])
    return verb, _head([word for phrase in phrases for word in phrase])


def _name_phrase(operation_id: str, method: str) -> tuple[str, str]:
    """Names put their verb first (`listPets`), or after a group (`Pets_List`, `pets.list`)."""
    words = _joined(words_of(_NAME_PART.split(operation_id[-200:])[-1]))
    if words[:1] == [method.lower()]:
        # Generators prefix the method, which says nothing new.
        return "", _head(words[1:])
    position = next(_verb_positions(words), None)
    if position is None:
        return "", _head(words)
    return words[position], _head(words[position + 1 :]) or _head(words[:position])


def _verb_positions(words: list[str]) -> Iterator[int]:
    likeliest_first = [0, len(words) - 1, *range(1, len(words) - 1)] if words else []
    return (position for position in likeliest_first if words[position] in VERBS)


def _sentence_phrase(prose: str) -> tuple[str, str]:
    sentence = _SENTENCE_END.split(plain_text(prose), maxsplit=1)[0]
    sentence = _LETS_ONE.sub("", sentence)
    words = list(dropwhile(lambda word: stem(word) in PREAMBLE, _joined(words_of(sentence))))
    if not words or stem(words[0]) not in VERBS:
        return "", ""
    return stem(words[0]), _head(words[1:])


def _head(words: list[str]) -> str:
    """The noun that a phrase is about: "a deploy key for a repository" is about a key."""
    *_, before, last = "", "", *(word for word in _before_preposition(words) if word not in _NOT_A_THING)
    return before if stem(last) in WRAPPER_NOUNS and stem(before) in GUARDED_NOUNS else last


def _before_preposition(words: list[str]) -> list[str]:
    return list(takewhile(lambda word: word not in PREPOSITIONS, words))


def _joined(words: list[str]) -> list[str]:
    return _TWO_WORD_VERB.sub(r"\1\2", " ".join(words)).split()
