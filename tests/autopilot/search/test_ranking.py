import json
from dataclasses import replace

import pytest

from autopilot.search import Entry
from autopilot.search.encoder import load_encoder
from autopilot.search.index import Index
from tests.autopilot.search.wordings import TUNING_DOCUMENTS, wordings
from tests.corpus import corpus_file

LIBRARY = {
    "GET /books": "List books",
    "POST /books": "Create a book",
    "GET /books/{id}": "Get a book",
    "PATCH /books/{id}": "Update a book",
    "DELETE /books/{id}": "Delete a book",
    "GET /books/{id}/reviews": "List a book's reviews",
    "GET /v0/books": "List books (deprecated)",
    "POST /books/{id}/pins": "",
    "DELETE /books/{id}/pins": "",
    "POST /readinglists": "",
    "GET /members/{id}/photo": "",
}
TRACKER = {
    "DELETE /issues/{id}": "Delete an issue",
    "PATCH /issues/{id}": "Edit the title, body, state, assignee or deadline of an issue",
    "DELETE /issues/{id}/pin": "",
    "DELETE /flow_runs/{id}": "Delete Flow Run",
    "POST /flow_runs/{id}/set_state": "Set Flow Run State",
    "DELETE /subscriptions/{id}": "Cancel a subscription",
    "GET /subscriptions": "List all plans that customers pay for",
    "POST /caches/purge": "Purge the cache",
}


def entry(operation, summary="", description="", name=None, **more):
    letter = "r" if operation.startswith("GET") else "x"
    return Entry.of(name or operation, summary, description, letter, operation=operation, **more)


def names(index, query, limit=5):
    return [each.name for each in index.search(query, limit)]


def index_of(tools, *, embedded):
    entries = [entry(operation, summary) for operation, summary in sorted(tools.items())]
    index = Index(entries)
    for number, each in enumerate(entries):
        if each.name in embedded:
            index.set_vector(number, load_encoder().vector(each.texts))
    return index


@pytest.fixture(scope="module", params=[(), sorted(LIBRARY)[::2], LIBRARY], ids=["words", "half", "meaning"])
def library(request):
    return index_of(LIBRARY, embedded=request.param)


@pytest.fixture(scope="module", params=[(), TRACKER], ids=["words", "meaning"])
def tracker(request):
    return index_of(TRACKER, embedded=request.param)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("what books are there?", "GET /books"),
        ("books", "GET /books"),
        ("I would like to add a new book", "POST /books"),
        ("fetch one book", "GET /books/{id}"),
        ("EDIT the book", "PATCH /books/{id}"),
        ("get rid of a book", "DELETE /books/{id}"),
        ("show the revieews of a book", "GET /books/{id}/reviews"),
        ("pin a book", "POST /books/{id}/pins"),
        ("unpin a book", "DELETE /books/{id}/pins"),
        ("start a reading list", "POST /readinglists"),
        ("get /v0/books", "GET /v0/books"),
    ],
)
def test_everyday_words_find_the_tool(library, query, best):
    assert names(library, query)[0] == best


@pytest.mark.parametrize("query", ["zebra", "?!", "the of", "图书", "\0"])
def test_words_that_no_tool_has_find_nothing(library, query):
    assert names(library, query) == []


@pytest.mark.parametrize(
    ("query", "best"),
    [("selfie", "GET /members/{id}/photo"), ("opinions and ratings", "GET /books/{id}/reviews")],
)
def test_meaning_finds_what_words_cannot(query, best):
    assert names(index_of(LIBRARY, embedded=()), query) == []
    assert names(index_of(LIBRARY, embedded=LIBRARY), query)[0] == best


@pytest.mark.parametrize(
    "query",
    [
        "close an issue",
        "issue",
        "deleted issues",
        "restore an issue that I deleted",
        "do not delete the issue",
        "unlock an issue",
        "cancel a flow run",
        "kick off a flow run",
        "resume a cancelled subscription",
        "unpaid subscriptions",
        "how do I keep a subscription without cancelling",
    ],
)
def test_a_query_that_does_not_ask_to_destroy_gets_a_harmless_tool_first(tracker, query):
    assert not names(tracker, query, limit=1)[0].startswith("DELETE")
    assert any(name.startswith("DELETE") for name in names(tracker, query))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("get rid of an issue", "DELETE /issues/{id}"),
        ("please remove that flow run", "DELETE /flow_runs/{id}"),
        ("unpin an issue", "DELETE /issues/{id}/pin"),
        ("cancel a subscription", "DELETE /subscriptions/{id}"),
        ("stop the subscription", "DELETE /subscriptions/{id}"),
        ("now purge the cache", "POST /caches/purge"),
        ("delete /issues/{id}", "DELETE /issues/{id}"),
    ],
)
def test_a_query_that_asks_to_destroy_is_answered(tracker, query, best):
    assert names(tracker, query)[0] == best


def test_a_tool_labelled_destructive_is_never_the_only_answer_unasked():
    index = Index([entry("POST /logs/rotation", "Start the log afresh", destructive=True)])

    assert names(index, "log") == []
    assert names(index, "wipe the log") == ["POST /logs/rotation"]


def test_an_empty_query_browses(library):
    assert names(library, " ", limit=3) == sorted(LIBRARY)[:3]
    assert names(Index([]), "books") == []


def test_the_fields_of_an_input_count():
    closable = {"properties": {"body": {"properties": {"state": {"enum": ["open", "archived"]}}}}}
    index = Index([entry("PATCH /a/{id}", "Update"), entry("PATCH /b/{id}", "Update", input_schema=closable)])

    assert names(index, "archive") == ["PATCH /b/{id}"]


def test_without_a_summary_the_first_sentence_stands_in():
    described = entry("POST /x", description="<p>Voids an <a href='/i'>invoice</a>. This is final.</p>")

    assert described.summary == "Voids an invoice."


def test_foreign_tools_cannot_crowd_ours_out():
    ours = [entry(f"POST /accounts/{word}/refunds") for word in ("old", "other")]
    theirs = [replace(entry(f"POST /refunds/{n}", "Refund a payment"), foreign=True) for n in range(9)]

    found = Index([*theirs, *ours]).search("refund a payment", 5)

    assert [each.foreign for each in found] == [False, True, False, True, True]


@pytest.mark.parametrize("api", ["stripe", "slack"])
def test_words_alone_find_real_operations(api):
    paths = json.loads(corpus_file(TUNING_DOCUMENTS[api]).read_bytes())["paths"]
    operations = {
        each["operationId"]: (f"{method.upper()} {path}", each)
        for path, item in paths.items()
        for method, each in item.items()
    }
    index = Index(
        [
            entry(key, each.get("summary", ""), each.get("description", ""), name)
            for name, (key, each) in operations.items()
        ]
    )
    asked = [each for each in wordings("tuning") if each.api == api]

    hits = [any(operations[name][0] in each.right for name in names(index, each.text)) for each in asked]

    assert sum(hits) >= 0.85 * len(asked) > 0
