import json
from dataclasses import replace

import pytest

from autopilot.search import Entry, Index
from tests.autopilot.search.wordings import DOCUMENTS, wordings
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


def entry(operation, summary="", description="", name=None, **more):
    letter = "r" if operation.startswith("GET") else "x"
    return Entry.of(name or operation, summary, description, letter, operation=operation, **more)


def names(index, query, limit=5):
    return [each.name for each in index.search(query, limit)]


@pytest.fixture(scope="module")
def library():
    return Index([entry(operation, summary) for operation, summary in sorted(LIBRARY.items())])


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
        ("someone's picture", "GET /members/{id}/photo"),
        ("get /v0/books", "GET /v0/books"),
    ],
)
def test_everyday_words_find_the_tool(library, query, best):
    assert names(library, query)[0] == best


@pytest.mark.parametrize("query", ["zebra", "?!", "the of", "图书", "\0"])
def test_words_that_no_tool_has_find_nothing(library, query):
    assert names(library, query) == []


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
def test_held_out_wordings_find_real_operations(api):
    paths = json.loads(corpus_file(DOCUMENTS[api]).read_bytes())["paths"]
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
    asked = [each for each in wordings("held-out") if each.api == api]

    hits = [any(operations[name][0] in each.right for name in names(index, each.text)) for each in asked]

    assert sum(hits) >= 0.85 * len(asked) > 0
