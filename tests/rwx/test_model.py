"""The shipped weights, and what is done with their answers."""

import hashlib
import json
import os
import subprocess
import sys

import pytest

from rwx import RwxError, label_document
from rwx.facts import Facts, facts_in
from rwx.labelling import Labeller
from rwx.model import WEIGHTS, Chances, LocalModel, review
from rwx.model.wordpiece import MAX_TOKENS, WordPiece
from rwx.openapi import Document
from rwx.rules import apply_rules
from tests.rwx.support import api

PLAIN_CASES = {
    "GET /pets listPets": "r",
    "GET /deployments/{id}": "r",
    "GET /logout": "x",
    "POST /pets createPet": "w",
    "POST /pets/search": "r",
    "POST /charges createCharge": "x",
    "POST /messages sendMessage": "x",
    "PUT /pets/{id} updatePet": "w",
    "PUT /users/{id}/password": "x",
    "DELETE /pets/{id}": "x",
}


@pytest.mark.parametrize("engine", ["default", "model", "rwxlite"])
def test_plain_cases(engine):
    verdicts = label_document(api(*PLAIN_CASES), engine=engine)
    letters = {line: verdicts[" ".join(line.split()[:2])].letter for line in PLAIN_CASES}
    assert letters == PLAIN_CASES


def test_the_model_lowers_a_post_that_no_word_list_knows():
    raw = api(paths={"/sentiment": {"post": {"summary": "Sentiment analysis of a text"}}})
    [ruled] = label_document(raw, engine="mechanical").values()
    [verdict] = label_document(raw).values()
    assert (ruled.letter, verdict.letter, verdict.marker, verdict.evidence) == ("x", "r", "loose", "rwxlite")
    assert "lowers x to r" in verdict.reason


def test_hints_come_from_the_body_the_answers_the_scopes_and_the_siblings():
    body = {"content": {"application/json": {"schema": {"allOf": [{"$ref": "#/components/schemas/Thing"}]}}}}
    post = {"requestBody": body, "responses": {"202": {}}, "security": [{"oauth": ["admin"]}]}
    raw = api(
        paths={"/things": {"post": post}, "/things/{id}": {"delete": {}}},
        components={"schemas": {"Thing": {"properties": {"callbackUrl": {}}}}},
    )
    hints = facts_in(Document.from_raw(raw))["POST /things"].hints
    assert {"field:url", "answer:202", "scope:admin", "child:DELETE"} <= set(hints)


def test_a_rows_chances_do_not_depend_on_its_neighbours():
    facts = [
        Facts("POST", f"/{word}/frobnicate", summary=word * n)
        for n, word in enumerate(["a ", "bill ", "é\ud800"])
    ]
    rows = [(each, apply_rules(each)) for each in facts]
    model = LocalModel()
    assert model.chances(rows) == [model.chances([row])[0] for row in rows]


def test_another_process_gives_the_same_verdicts():
    raw = api(*PLAIN_CASES, "POST /gizmos/{id}/frobnicate")
    script = f"import rwx; print(rwx.label_document({raw}))"
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert output.decode().strip() == str(label_document(raw))


def test_the_weights_are_small_and_named_by_their_hash():
    assert sum(file.stat().st_size for file in WEIGHTS.iterdir()) <= 25_000_000
    stored = json.loads((WEIGHTS / "model.json").read_bytes())
    fitted = json.dumps({"blend": stored["blend"], "linear": stored["linear"]}).encode()
    assert stored["name"].endswith(
        hashlib.sha256((WEIGHTS / "encoder.onnx").read_bytes() + fitted).hexdigest()[:8]
    )


def test_wordpiece_gives_berts_tokens():
    wordpiece = WordPiece(WEIGHTS / "vocab.txt")
    assert wordpiece.tokens("Héllo, world") == [101, 7592, 1010, 2088, 102]
    assert wordpiece.tokens("embeddings " + "z" * 101) == [101, 7861, 8270, 4667, 2015, 100, 102]
    assert len(wordpiece.tokens("word " * 200)) == MAX_TOKENS


class Opinion:
    name = "fixed"

    def __init__(self, chances):
        self._chances = Chances(*chances)

    def chances(self, rows):
        return [self._chances] * len(rows)


@pytest.mark.parametrize(
    ("call", "chances", "confidence", "expected"),
    [
        ("POST /gizmos", (0, 0.95, 0.05), None, "w loose rwxlite lowered"),
        ("POST /gizmos", (0, 0.7, 0.3), None, "x tight floor undecided"),
        ("POST /gizmos", (0.6, 0.35, 0.05), None, "w loose rwxlite lowered"),
        ("PUT /gizmos", (0, 0.78, 0.22), None, "w loose floor kept"),
        ("PUT /gizmos", (0, 0.52, 0.48), None, "x tight rwxlite undecided"),
        ("GET /gizmos", (0.2, 0.7, 0.1), None, "w loose rwxlite raised"),
        ("GET /gizmos", (0.9, 0.1, 0), None, "r settled floor kept"),
        ("POST /setPassword", (0, 1, 0), None, "x tight list undecided"),
        ("PUT /gizmos", (0, 0.7, 0.3), 70, "w loose floor kept"),
        ("PUT /gizmos", (0, 0.7, 0.3), 71, "x tight rwxlite undecided"),
        ("POST /gizmos", (0.5, 0.5, 0), 0, "w loose rwxlite lowered"),
        ("DELETE /gizmos", (0, 0.9, 0.1), 85, "w loose rwxlite lowered"),
    ],
)
def test_chances_become_verdicts(monkeypatch, call, chances, confidence, expected):
    monkeypatch.setattr(review, "_shipped_model", lambda: Opinion(chances))
    labeller = Labeller("default" if confidence is None else "model", confidence)
    labelling = labeller.label({call: Facts(*call.split())})
    verdict = labelling.verdicts[call]
    [outcome] = [name for name, count in vars(labelling.model.outcomes).items() if count]
    assert f"{verdict.letter} {verdict.marker} {verdict.evidence} {outcome}" == expected
    assert not verdict.destructive


def test_without_its_weights_the_default_engine_says_so_and_uses_the_rules(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(review, "_shipped_model", lambda: LocalModel(tmp_path))
    raw = api(*PLAIN_CASES)
    assert label_document(raw) == label_document(raw, engine="mechanical")
    assert "cannot run" in caplog.text


@pytest.mark.parametrize(
    ("engine", "confidence", "cause"),
    [
        ("best", None, "no engine"),
        ("default", 90, "only to the model"),
        ("model", 100, "0 to 99"),
        ("model", 0.9, "whole"),
    ],
)
def test_bad_settings_are_refused(engine, confidence, cause):
    with pytest.raises(RwxError, match=cause):
        label_document(api("GET /a"), engine=engine, confidence=confidence)
