"""Everyday words, and the words that APIs use for the same thing. Written by a model."""

from collections import defaultdict

from autopilot.search.words import stems_of, terms_of

# Two spellings of one word. Tools and queries both get the second.
_SPELLINGS = """
    repo repository; org organization; organisation organization; hook webhook; config configuration;
    ref reference; env environment; msg message; doc document; dir directory; db database; app application;
    admin administrator; info information; stats statistics; pic picture; img image; param parameter;
    prefs preferences; promo promotion; txn transaction; acct account; licence license; favourite favorite;
    colour color; cancelled canceled; catalogue catalog; people person; sent send; paid pay; made make
"""

# "a, b" stand for each other. "a > b" is one way: a query's a also finds b.
# Each entry ranks some tuning wording better than the encoder does without it.
_MEANINGS = """
    my, me, mine, myself, our, logged in, signed in, whoami > authenticated user, current, me
    someone, somebody, person, everyone, everybody, who, teammate, colleague, coworker > user, member
    access > permission, collaborator; file > content; email > send; latest, newest, recent, last
    watch, follow, subscribe > subscription; send, post; reply, answer, respond > reply, comment, message
    run, trigger, execute, kick off, launch, start > run, dispatch; stop, cancel, abort, terminate, end
    close, reopen, cancel, mark > state, status; approve, accept > approve, accept, review; ask, request
    remove > kick, detach; move, transfer; copy, duplicate, clone; diff, difference, compare
    attach > upload; later, schedule; song > track; contribute > contributor
    pr, merge request > pull request; ci, build, pipeline, job > workflow, run, job, check
    branch, tag > reference; project, codebase > repository; snippet, paste > gist
    payment, charge > payment intent, charge; pay > payment; money > fund, payment, balance; bill > invoice
    money back, reimburse, repay > refund; chargeback > dispute
    channel, conversation, room; dm, private message > direct message; react, emoji, thumbs up > reaction
    online, away, offline > presence; modal, popup, dialog > view, dialog
"""


def _entries(table: str) -> list[str]:
    return [entry.strip() for entry in table.replace("\n", ";").split(";") if entry.strip()]


SPELLINGS = dict(map(stems_of, _entries(_SPELLINGS)))


def respelled(terms: list[str]) -> list[str]:
    return [SPELLINGS.get(term, term) for term in terms]


def _read_meanings() -> dict[tuple[str, ...], set[tuple[str, ...]]]:
    meanings: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for entry in _entries(_MEANINGS):
        said, _, meant = entry.partition(">")
        targets = {tuple(respelled(terms_of(each))) for each in (meant or said).split(",")}
        for phrase in (tuple(respelled(stems_of(each))) for each in said.split(",")):
            meanings[phrase] |= targets - {phrase, ()}
    return dict(meanings)


MEANINGS = _read_meanings()
"""From a phrase's stems to the terms of each phrase that it may stand for."""
