"""Documents that ask for far more work or memory than their size suggests."""

import gc
import json

import pytest

from rest_tools.documents import building
from rest_tools.wire import NotShareable, compile_operation, describe_changes
from rest_tools.wire.schema import limited_work, work
from rwx.openapi import Document, DocumentError, parse, parsing, writing, yaml_values
from tests.rest_tools.wire.building import ring

SIX_VALUES = ['{"a": [{}, [ ], "{,[\\","], /* , */ "b": 1}', 'a: [{}, [], ",,,"]\nb: 1']


def test_an_entangled_document_is_refused_and_leaves_nothing(node, monkeypatch):
    monkeypatch.setattr(work, "_BASE_STEPS", 20_000)
    assert node.bnw("rest", "import", "-", stdin=json.dumps(ring(2, 100)).encode())["operations"]

    data = json.dumps(ring(50, 100)).encode()
    refused = node.run("rest", "import", "-", stdin=data)

    assert "too entangled" in refused.err
    assert building.stored_documents().count() == 1


def test_running_out_of_memory_is_a_refusal(node, monkeypatch):
    def survey(*_):
        raise MemoryError

    monkeypatch.setattr(building, "survey", survey)
    assert "the memory" in node.run("rest", "import", "-", stdin=json.dumps(ring(1, 1)).encode()).err


def test_a_schema_that_is_too_large_is_not_tried_again_unchanged_and_leaves_no_garbage():
    document = Document(ring(2, 1000))
    with pytest.raises(NotShareable):
        compile_operation(document, document.operations[0])
    gc.collect()
    gc.disable()
    try:
        with limited_work(0) as counted, pytest.raises(NotShareable):
            compile_operation(document, document.operations[1])
        assert gc.collect() < 100
    finally:
        gc.enable()
    assert counted.done < 40_000


def test_a_change_too_deep_to_find_is_not_called_a_rewording():
    old, new = ring(1, 1000), ring(1, 1000)
    new["components"]["schemas"]["S900"]["required"] = ["next"]
    old, new = Document(old), Document(new)
    changes = describe_changes(old, old.operations[0], new, new.operations[0])
    assert changes == ["its schemas are too large to compare in full"]


@pytest.mark.parametrize("text", SIX_VALUES, ids=["json", "yaml"])
def test_values_are_counted_and_not_commas(text, monkeypatch):
    def limit(values):
        for module in (parsing, yaml_values):
            monkeypatch.setattr(module, "MAX_VALUES", values)

    limit(6)
    assert parsing.count_values(parse(text.encode())) == 6
    limit(5)
    with pytest.raises(DocumentError, match="5,000,000 values"):
        parse(text.encode())


def test_dense_json_is_refused_before_it_is_parsed(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_VALUES", 100)
    with pytest.raises(DocumentError, match="values"):
        parse(b'{"a": [' + b"{}," * 200 + b" and then no JSON")


def test_writing_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(writing, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(DocumentError, match="once written"):
        writing.serialize({"a": [1] * 100, "never reached": object()})
