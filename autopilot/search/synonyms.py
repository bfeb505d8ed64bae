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
_MEANINGS = """
    my, me, mine, myself, our, logged in, signed in, whoami > authenticated user, current, me
    someone, somebody, person, everyone, everybody, who, teammate, colleague, coworker > user, member
    member, membership, participant; member > user, collaborator; access > permission, collaborator
    profile > user; account > user; employee, staff > user, member; client, buyer > customer
    workspace > team, organization; company > organization, team; group, team; role, permission
    picture, photo, image, avatar, icon; attachment, asset, file; document > file; folder, directory
    file > content; binary > asset; link, url, permalink; mail, email; email > send; phone > number
    setting, configuration, preference; token, key, credential; password > secret; note > comment
    latest, newest, recent, last; next, upcoming; history, log; activity > event; audit > log
    statistics, metrics, analytics, insight; quota, how many requests > rate limit, usage; state, status
    error, failure; alert, warning; notification, inbox; tag, label; bookmark, favorite, star, like
    watch, follow, subscribe > subscription; subscribe, sign up > subscription; unsubscribe > subscription
    send, post; reply, answer, respond > reply, comment, message; tell, say, notify > message
    run, trigger, execute, kick off, launch, start > run, dispatch; retry, restart, again > rerun, re run
    stop, cancel, abort, terminate, end; pause, snooze, mute, suspend; resume, unpause; restore > unarchive
    enable, turn on, activate, switch on; disable, turn off, deactivate, switch off; void > cancel
    approve, accept > approve, accept, review; reject, decline, deny, dismiss; verify, validate, confirm
    ask, request; invite, invitation; add > invite, attach; remove > kick, detach; ban, block
    quit, exit > leave
    finish, complete, done; finalize > complete; move, transfer; copy, duplicate, clone; clone > fork
    undo, reverse, revert, roll back > reverse, reversal, revert; diff, difference, compare; rename > name
    download, export; upload, import; attach > upload; later, schedule; remind > reminder
    find > search, lookup
    bug, ticket, problem > issue; todo, task; meeting, appointment > event; song > track; purchase > order
    pr, merge request > pull request; ci, build, pipeline, job > workflow, run, job, check
    deploy > deployment
    branch, tag > reference; project, codebase > repository; snippet, paste > gist; version > release
    contribute > contributor; assign > assignee; protect > protection; vulnerability > alert, advisory
    push > commit; zip, tarball > archive; website > page; visitor, visit > view, traffic; board > project
    payment, charge > payment intent, charge; pay > payment; money > fund, payment, balance; bill > invoice
    money back, reimburse, repay > refund; chargeback > dispute; withdraw, cash out, pay out > payout
    send money, wire > transfer, payout; card > payment method, source; discount, voucher > coupon, discount
    plan, price; cost > price; recurring > subscription; estimate > quote; vat > tax; fraud > radar
    channel, conversation, room; chat, message; dm, private message > direct message; thread > reply
    react, emoji, thumbs up > reaction; online, away, offline > presence; do not disturb > dnd
    modal, popup, dialog > view, dialog; temporary > ephemeral; log out, sign out > session, revoke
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
