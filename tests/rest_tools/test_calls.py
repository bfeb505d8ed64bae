import base64
import json
import subprocess
from unittest import mock

import pytest

from autopilot.models import Revision
from rest_tools.models import StoredDocument
from tests.autopilot.net.servers import answer, self_signed, serving
from tests.corpus import SLACK, corpus_file
from tests.rest_tools.pets import KEY, document, parameter


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


@pytest.mark.parametrize(
    ("options", "headers", "query"),
    [
        ("--auth bearer --secret-env KEY", {"authorization": f"Bearer {KEY}"}, []),
        ("--auth bearer --auth-prefix Token --secret-env KEY", {"authorization": f"Token {KEY}"}, []),
        ("--secret-env KEY", {"x-key": KEY}, []),
        ("--auth api-key --api-key-name key --api-key-in query --secret-env KEY", {}, [("key", KEY)]),
        ("--auth basic --username me --secret-env KEY", {"authorization": basic(f"me:{KEY}")}, []),
        ("--auth basic --username-env KEY", {"authorization": basic(f"{KEY}:")}, []),
        ("--secret-header A=KEY --secret-query b=KEY --header V:2", {"a": KEY, "v": "2"}, [("b", KEY)]),
    ],
)
def test_credentials_are_sent_and_never_shown(pets, options, headers, query):
    pets.upstream.answer = lambda seen: (
        200,
        [seen.target, seen.headers],
        {"Location": seen.target, "ETag": KEY},
    )
    pets.share("listPets", *options.split(), "--mode", "ask")

    output = pets.call("listPets")

    [seen] = pets.upstream.seen
    assert (seen.headers | headers, seen.query) == (seen.headers, query)
    pets.node.bnw("invoke", "call", "pets_listPets", "-", "--wait", "0", stdin={})
    [queued] = pets.node.bnw("provider", "queue")["invocations"]
    assert "********" in json.dumps(queued["request"])
    assert "[redacted]" in json.dumps(output["body"])
    shown = json.dumps([output, queued, pets.tools()])
    assert not any(form in shown for form in ("k3y", basic(f"me:{KEY}")[6:], basic(f"{KEY}:")[6:]))


def test_the_parameter_that_carries_the_key_is_no_input(pets):
    pets.share("listPets", "--api-key-name", "key", "--api-key-in", "query", "--secret-env", "KEY")
    assert pets.failed("listPets", key="mine")["code"] == "invalid_input"


def test_slacks_token_fields_are_no_input(pets):
    document = pets.node.bnw("rest", "import", corpus_file(SLACK))["hash"]
    inputs = {
        "chat_postMessage": {"body": {"channel": "C1"}},  # Declares the token as a header,
        "team_info": {},  # in the query,
        "dnd_setSnooze": {"body": {"num_minutes": "5"}},  # and in the form.
    }
    how = f"--name pets --server {pets.upstream.url} --auth bearer --secret-env KEY --allow-side-effects"
    pets.node.bnw("rest", "share", document, *inputs, *how.split())
    for name, tool_input in inputs.items():
        pets.call(name, **tool_input)
    assert [seen.headers["authorization"] for seen in pets.upstream.seen] == [f"Bearer {KEY}"] * 3
    assert pets.failed("team_info", token="mine")["code"] == "invalid_input"


def test_another_kind_of_token_stays_an_input(pets):
    source = document()
    page = parameter("token", "query") | {"description": "The token of the next page."}
    source["paths"]["/pets"]["get"]["parameters"].append(page)
    pets.load(source)
    pets.share("listPets", "--auth", "bearer", "--secret-env", "KEY")
    pets.call("listPets", token="2")
    assert pets.upstream.seen[0].query == [("token", "2")]


@pytest.mark.parametrize(
    ("status", "data", "media_type", "body"),
    [
        (500, b'{"id": 12345678901234567890}', "application/problem+json", {"id": 12345678901234567890}),
        (404, b"[1]", "text/plain", "[1]"),
        (502, b"<h1>Bad gateway</h1>", "application/json", "<h1>Bad gateway</h1>"),
        (200, b"[NaN]", "application/json", "[NaN]"),
        (200, "café".encode("latin-1"), "text/csv; charset=ISO-8859-1", "café"),
        (200, b"\xef\xbb\xbf[1]", "application/json; charset=nonsense", [1]),
        (204, b"", "application/octet-stream", ""),
    ],
)
def test_any_status_is_an_answer(pets, status, data, media_type, body):
    pets.upstream.answer = lambda _: (status, data, {"Content-Type": media_type})
    pets.share("listPets")
    assert pets.call("listPets") == {"status": status, "headers": {"content-type": media_type}, "body": body}


def test_a_hang_up_fails_after_one_request(pets):
    pets.upstream.answer = lambda _: None
    pets.share("listPets")
    assert "may have taken effect" in pets.failed("listPets")["message"]
    assert len(pets.upstream.seen) == 1


def test_no_input_moves_the_request(pets):
    pets.share_as_typed("getPet", "--server", f"{pets.upstream.url}/v1/")
    for refused in ({"id": ".."}, {}, {"id": 1}, {"id": "1", "Host": "elsewhere"}):
        assert pets.failed("getPet", **refused)["code"] == "invalid_input"
    pets.call("getPet", id="a/b?c#d")
    assert [seen.target for seen in pets.upstream.seen] == ["/v1/pets/a%2Fb%3Fc%23d"]


def test_a_name_that_resolves_to_a_private_address_is_not_dialled_nor_told_to_the_caller(pets):
    pets.share_as_typed("listPets", "--allow-remote-execution", "--mode", "auto")
    with (
        mock.patch("socket.getaddrinfo", return_value=[(0, 0, 0, "", ("10.0.0.7", 0))]),
        mock.patch("socket.create_connection") as dial,
    ):
        assert "pets.example.com resolves to a private address" in pets.failed("listPets")["message"]
        ran = pets.node.run("invoke", "call", "pets_listPets", "-", "--json", stdin={})
    dial.assert_not_called()
    assert json.loads(ran.out)["error"]["message"].startswith("The API resolves to a private address")


def test_a_ca_file_trusts_a_servers_own_certificate(pets, tmp_path):
    tls, pem = self_signed("localhost", tmp_path)
    (tmp_path / "ca.pem").write_bytes(pem.replace("\n", "\r\n").encode("utf-8-sig"))
    with serving(lambda stream, _: stream.sendall(answer()), tls=tls) as server:
        pets.share_as_typed("listPets", "--server", f"https://localhost:{server.port}")
        assert "certificate" in pets.failed("listPets")["message"]
        pets.share_as_typed("listPets", "--ca-file", tmp_path / "ca.pem")
        assert pets.call("listPets")["body"] == "ok"


def test_an_altered_document_stops_its_tools_until_imported_again(pets):
    pets.share("listPets")
    # Outside the operation, so that only the hash can tell.
    StoredDocument.objects.update(content=json.dumps(document() | {"x-altered": True}).encode())

    def call():
        """In a new process, since this one has read the document already."""
        command = pets.node.spawn("rest", "call", "pets_listPets", "--json", stdout=subprocess.PIPE)
        return json.loads(command.communicate()[0])

    assert "altered" in call()["error"]["message"]
    pets.load(document())
    assert call()["status"] == 200


@pytest.mark.parametrize("part", ["server", "document"])
def test_a_tool_whose_server_or_operation_changed_stops_until_shared_again(pets, part):
    pets.share("listPets")
    newer = document()
    newer["paths"]["/pets"]["get"]["parameters"].pop()
    pets.load(newer)
    config = Revision.objects.get().config
    if part == "server":
        config["connection"]["server"] += "/admin"
    else:
        config["document"] = pets.hash
    Revision.objects.update(config=config)

    assert pets.failed("listPets")["code"] == "needs_review"
    assert pets.tools()["listPets"]["needs"] == "review"
    assert pets.upstream.seen == []
    pets.share("listPets")
    assert pets.call("listPets")["status"] == 200


def test_calls_parse_the_document_once(pets):
    pets.share("listPets", "getPet")
    pets.call("listPets")
    with mock.patch("rest_tools.documents.store.read_document", side_effect=AssertionError):
        assert pets.call("getPet", id="1")["status"] == 200
