"""Signs of what an operation does, beyond its verb. Each gives a sentence, or nothing."""

import re

from rwx.facts import Facts
from rwx.rules import vocabulary as words
from rwx.rules.reading import Reading
from rwx.words import PARAMETER, plain_text, segments_of, stem, words_of

_QUERY = re.compile(
    r"(?:(?!(?:a|the)\b)(\w+) )?(?:query|queries|search|searches) (?:for|the|all|by)\b", re.IGNORECASE
)
_ACTING_PROSE = re.compile(
    r"(?:^|[.!] |\b(?:and|also|this|it|call|endpoint|method|operation|request|will) )"
    r"(?P<said>(?:creates|deletes|removes|sends|triggers|resets|revokes|cancels|closes|marks|consumes"
    r"|invalidates|starts|stops|initiates|redeems|activates|deactivates|disables)\b"
    r"|(?<=will )(?:create|delete|remove|send|trigger|reset|revoke|cancel|close|mark|consume|invalidate)\b)",
    re.IGNORECASE,
)
_PASSIVE = re.compile(
    r"\b(?:(?P<future>will)(?: also| then| \w+ly)? (?:be|get)|is|are|(?<=\w )gets)(?: also| then| \w+ly)? "
    r"(?:created|deleted|removed|sent|triggered|reset|revoked|cancell?ed|closed|marked|consumed|invalidated"
    r"|started|stopped|initiated|redeemed|activated|deactivated|charged|cleared)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"[,;:] ")
_SUBORDINATE = frozenset({"after", "before", "how", "if", "once", "that", "until", "when", "where", "which"})
_ENDS_FOR_GOOD = re.compile(
    r"irreversible|not reversible|(?:can ?not|can't) be (?:undone|reversed|reverted)"
    r"|\band (?:deletes|sends|triggers|publishes)\b|\bby triggering\b",
    re.IGNORECASE,
)
_SECOND_FACTOR = re.compile(r"\b(?:[2mt]fa|two.factor)\b", re.IGNORECASE)


def called_a_query(facts: Facts, reading: Reading) -> str:
    """Then a verb in the name alone, like the "run" of `flow_run_history`, is a noun."""
    found = _QUERY.match(plain_text(facts.description))
    verbs = {verb.text for verb in reading.verbs if verb.place != "name"}
    verbs |= words.VERBS.intersection(words_of(facts.operation_id)[:1])
    if found and verbs <= words.READ_VERBS and stem((found[1] or "").lower()) not in words.VERBS:
        return f'The description begins "{found[0]}", as that of a read does.'
    return ""


def hands_out_credential(facts: Facts, reading: Reading) -> str:
    """`/runners/registration-token` gives one to use, whereas `/tokens` and `/tokens/{id}` describe them."""
    segments = segments_of(facts.path)
    last = segments[-1] if segments else [PARAMETER]
    named = [thing.text for thing in reading.things if thing.place != "path"]
    if not _is_secret(last) or last[-1] != stem(last[-1]):
        return ""
    if any(verb.text == "list" for verb in reading.verbs):
        return ""
    if named and not any(thing in words.SECRET_NOUNS or thing == last[-1] for thing in named):
        return ""
    return f'The noun "{last[-1]}" in the path marks a call that hands out a credential.'


def gives_power(facts: Facts, reading: Reading) -> str:
    """It switches a second factor, or its arguments set the password or the rights of an account."""
    verbs = {verb.text for verb in reading.verbs}
    if verbs & {"enable", "disable"} and (found := _SECOND_FACTOR.search(f"{facts.path} {facts.summary}")):
        return f'Switching "{found[0]}" sets or ends a credential.'
    accounts = words.ACCOUNT_NOUNS
    if facts.method != "POST" or verbs & (words.CREATE_VERBS | words.EDIT_VERBS):
        accounts |= words.OUTSIDE_ACCOUNT_NOUNS
    if not any(thing.text in accounts for thing in reading.things):
        return ""
    for field in facts.fields:
        name = [word for word in words_of(field.name) if word not in ("is", "new", "site")]
        if field.place in ("body", "query") and " ".join(name) in words.POWER_FIELDS:
            return f'The argument "{field.name}" sets the credential or the rights of an account.'
    return ""


def points_outside(facts: Facts, reading: Reading) -> str:
    if any(thing.text in words.OUTSIDE_ACCOUNT_NOUNS for thing in reading.things):
        for field in facts.fields:
            if field.place == "body" and words.ADDRESSES.intersection(words_of(field.name)[-1:]):
                return f'The argument "{field.name}" can point a connection at a new place.'
    return ""


def said_to_be_for_good(facts: Facts) -> str:
    found = _ENDS_FOR_GOOD.search(f"{plain_text(facts.summary)} {plain_text(facts.description)}")
    return f'The text says "{found[0]}", so this call acts for good.' if found else ""


def reveals_secrets(facts: Facts) -> str:
    for field in facts.fields:
        name = words_of(field.name)
        if field.place == "answer":
            if _is_secret(name) and (name[-1] not in ("key", "token") or len(name) > 1):
                return f'Its answer has the field "{field.name}", so it can reveal a stored secret.'
        elif field.place != "path" and _asks_for_secrets(name):
            return f'The argument "{field.name}" can make it reveal stored secrets.'
    literals = [segment for segment in segments_of(facts.path) if segment != [PARAMETER]]
    described = any(field.place == "answer" and field.name != "value" for field in facts.fields)
    has_value = any(field.place == "answer" and field.name == "value" for field in facts.fields)
    if literals and stem(literals[-1][-1]) in words.STORED_SECRETS and (has_value or not described):
        return f'The noun "{literals[-1][-1]}" in the path says that it can reveal stored secrets.'
    return ""


def may_act(facts: Facts, reading: Reading) -> str:
    """For a GET."""
    says_it_reads = any(verb.text in words.READ_VERBS for verb in reading.verbs)
    for verb in reading.verbs:
        if verb.text in words.READ_VERBS or verb.text in words.NOUNS_IN_A_READ:
            continue
        # Beside a read verb, a word in the name is most often the group's, as in `notifyGetList`.
        if not says_it_reads or (verb.text not in words.HARMLESS_IN_A_READ and verb.place != "name"):
            return f"The verb {verb} may mean that it acts."
    for prose in (facts.summary, facts.description):
        found = _ACTING_PROSE.search(plain_text(prose))
        if said := found["said"] if found else _done_in_the_passive(prose):
            return f'The text says "{said}", which may mean that it acts.'
    if "answer:201" in facts.hints and not says_it_reads:
        return "It answers 201, as a call does that creates something."
    return ""


def _done_in_the_passive(prose: str) -> str:
    """This call may be meant by "one will be created", but not by "jobs that are deleted"."""
    for sentence in plain_text(prose).split(". "):
        if "deprecat" in sentence.lower():
            continue
        for found in _PASSIVE.finditer(sentence):
            clause = words_of(_CLAUSE_END.split(sentence[: found.start()])[-1])
            # A condition has no "will", so "if none exists one will be created" needs no comma.
            if _SUBORDINATE.isdisjoint(clause[-1:] if found["future"] else clause):
                return found[0]
    return ""


def _is_secret(name: list[str]) -> bool:
    *_, before, last = "", "", *map(stem, name)
    if last == "key":
        return before in words.SECRET_KEYS
    return last in words.SECRET_NOUNS and before not in words.NOT_OF_A_SECRET and name[0] not in ("has", "is")


def _asks_for_secrets(name: list[str]) -> bool:
    if not words.UNMASKING.isdisjoint(name):
        return True
    return len(name) > 1 and name[0] in words.SHOWING and (_is_secret(name) or "sensitive" in name)
