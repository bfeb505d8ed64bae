"""Against a loopback stand-in or a fake client. The real service is never called."""

import json
from contextlib import contextmanager

import pytest

from rwx import RwxError, Spec, label_document
from rwx.facts import Facts
from rwx.jev.questions import CHANGES
from rwx.jev.service import Jev, JevFailed, configured_key
from rwx.labelling import Labeller
from rwx.openapi import Document
from rwx.outputs import write_map
from tests.rwx.support import FakeWeb, api, page, site

KEY = "key-4f9a1c"


@pytest.fixture(autouse=True)
def _settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RWXMAP_JEV_KEY", KEY)
    monkeypatch.delenv("RWXMAP_JEV_URL", raising=False)


def reply(question, probability, model="jev-1"):
    usage = {"input_tokens": 10, "output_tokens": 1}
    return page({"model": model, "answers": {question: {"noul": probability}}, "usage": usage})


@pytest.fixture
def stand_in(monkeypatch):
    @contextmanager
    def serving(**answers):
        def respond(request):
            [question] = json.loads(request.body)["questions"]
            answer = answers[question]
            return reply(question, answer) if isinstance(answer, float) else answer

        with site(respond) as server:
            monkeypatch.setenv("RWXMAP_JEV_URL", server.url)
            yield server.seen

    return serving


@pytest.mark.parametrize(
    ("method", "answers", "expected"),
    [
        ("POST", {"isX": 0.11}, ("x", "tight", "floor")),
        ("POST", {"isX": 0.1, "changes": 0.51}, ("w", "loose", "jev")),
        ("POST", {"isX": 0.1, "changes": 0.5}, ("r", "loose", "jev")),
        ("POST", {"isX": 0.1, "changes": reply("changes", 0.0, "jev-2")}, ("w", "loose", "jev")),
        ("POST", {"isX": 0.0, "changes": page(status=500)}, ("x", "tight", "floor")),
        ("PUT", {"isX": 0.79}, ("w", "loose", "floor")),
        ("PATCH", {"isX": 0.8}, ("x", "tight", "jev")),
        ("GET", {"changes": 0.49}, ("r", "settled", "floor")),
        ("GET", {"changes": 0.5}, ("w", "loose", "jev")),
        *(
            ("GET", {"changes": failure}, ("x", "tight", "jev"))
            for failure in (
                page(status=401),
                page(b"<html>"),
                page([]),
                reply("isX", 0.0),
                reply("changes", 1.5),
                reply("changes", float("nan")),
                reply("changes", False),
                reply("changes", "0"),
                reply("changes", 0.0, model=""),
                reply("changes", 0.0, model=f"echo {KEY}"),
            )
        ),
    ],
)
def test_answers_move_letters(stand_in, method, answers, expected):
    with stand_in(**answers):
        [verdict] = label_document(api(f"{method} /gizmos"), engine="jev").values()
    assert (verdict.letter, verdict.marker, verdict.evidence) == expected


def test_only_the_text_of_rows_that_the_method_decided_is_sent(stand_in):
    with stand_in(isX=0.9) as requests:
        label_document(api("POST /gizmos frob", "POST /search", "DELETE /gizmos"), engine="jev")
    [request] = requests
    sent = json.loads(request.body)
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert (list(sent), sent["model"], sent["questions"]["isX"]["type"]) == (
        ["state", "model", "questions"],
        "jev-latest",
        "noul",
    )
    assert sent["state"] == {
        "method": "POST",
        "path": "/gizmos",
        "operationId": "frob",
        "summary": None,
        "description": None,
    }


def test_the_files_record_the_answers_and_never_the_key(stand_in, tmp_path):
    spec = Spec(Document.from_raw(api("POST /gizmos", "GET /gizmos")), b"", "shop.json")
    with stand_in(isX=0.05, changes=0.2):
        written = write_map(spec, tmp_path, Labeller("jev"))
    assert written.combined["jev"] == {
        "mode": "on",
        "model": "jev-1",
        "sent": 3,
        "answered": 3,
        "failed": 0,
        "changed": 1,
        "tokens": {"input": 30, "output": 3},
    }
    assert [row.get("jev") for row in written.sidecar["rows"]] == [
        {"p": 0.05, "model": "jev-1", "pChanges": 0.2},
        None,
    ]
    assert not any(KEY in file.read_text() for file in written.files)


@pytest.mark.parametrize(("status", "waits"), [(429, [0.5, 1, 2, 4, 8]), (529, [0.5, 1, 2, 4, 8]), (503, [])])
def test_only_a_busy_service_is_asked_again(status, waits):
    web, slept = FakeWeb({"https://jev.test/": page(status=status)}), []
    with pytest.raises(JevFailed, match=str(status)):
        Jev(KEY, web, "https://jev.test/", slept.append).ask(Facts("GET", "/"), CHANGES)
    assert (slept, len(web.visited)) == (waits, len(waits) + 1)


def test_a_key_alone_sends_nothing():
    web = FakeWeb({})
    label_document(api("GET /gizmos"), client=web)
    assert web.visited == []


def test_a_dotenv_file_gives_the_key_but_not_the_address(monkeypatch, tmp_path):
    (tmp_path / ".env").write_text(
        '\ufeffRWXMAP_JEV_KEY="from-file"\r\nRWXMAP_JEV_URL=https://other.test\r\n'
    )
    assert configured_key() == KEY
    monkeypatch.setenv("RWXMAP_JEV_KEY", "")
    jev = Jev.from_environment(FakeWeb({}))
    assert jev.key == "from-file"
    assert "other.test" not in jev.url
    assert "from-file" not in repr(jev)


def test_without_a_key_the_engine_is_refused(monkeypatch):
    monkeypatch.delenv("RWXMAP_JEV_KEY")
    with pytest.raises(RwxError, match="RWXMAP_JEV_KEY"):
        label_document(api("GET /gizmos"), engine="jev", client=FakeWeb({}))
