"""What an API answers, as the output of a call."""

import hashlib
import socket
import ssl
import threading

import pytest

from tests.autopilot.net.servers import answer, self_signed, serving
from tests.rest_tools.pets import KEY, document
from tests.support.upstream import Upstream

BEARER = ("--auth", "bearer", "--secret-env", "KEY")
PNG = b"\x89PNG\r\n\x1a\n\0"


def saved(pets, tmp_path, data, media_type):
    pets.upstream.answer = lambda _: (201, data, {"Content-Type": media_type, "Location": "/7"})
    output = pets.node.bnw("rest", "call", "pets_listPets", "-o", tmp_path / "out")
    content = (tmp_path / "out").read_bytes()
    assert (output["status"], output["headers"]["location"]) == (201, "/7")
    assert output["file"] == {
        "media_type": media_type.partition(";")[0],
        "size": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
    }
    return output, content


def test_what_cannot_stand_in_the_body_is_a_file_with_the_exact_bytes(pets, tmp_path):
    pets.share("listPets", *BEARER)
    for data, media_type, body in [
        (PNG, "image/png", None),
        (b"plain", "application/octet-stream", None),
        (b"\x89\xff", "application/x-unknown", None),
        ("a,b".encode("utf-16"), "text/csv", None),
        (b" " * (2**20 + 1), "application/json", None),
        (b"caf\xe9", "text/plain; charset=utf-8", "caf\ufffd"),
        (b'["caf\xe9"]', "application/json", ["caf\ufffd"]),
    ]:
        output, content = saved(pets, tmp_path, data, media_type)
        assert (output["body"], content, "cut" in output) == (body, data, False)
        assert ("not valid utf-8" in output.get("note", "")) == (body is not None)


def test_a_file_loses_our_key_and_says_so(pets, tmp_path):
    pets.share("listPets", *BEARER)
    output, content = saved(pets, tmp_path, (bytes(65_530) + KEY.encode()) * 20, "application/zip")
    assert content == (bytes(65_530) + b"[redacted]") * 20
    assert "credential" in output["note"]


@pytest.mark.parametrize("charset", ["=utf-7", "=punycode", "=unicode_escape", "=hex", "*=punycode''x"])
def test_a_codec_that_is_no_charset_is_not_run(pets, charset):
    text = r"+2AA- \ud800 a-b"
    pets.upstream.answer = lambda _: (200, text.encode(), {"Content-Type": f"text/plain; charset{charset}"})
    pets.share("listPets")
    assert pets.call("listPets")["body"] == text


def test_a_stream_gives_what_came_before_a_limit(pets):
    done = threading.Event()

    def tail(stream, _request):
        stream.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\n\r\n")
        stream.sendall(f'{{"n":1}}\n"é"\n{KEY[:12]}'.encode())
        done.wait(30)

    with serving(tail) as server:
        pets.share_as_typed("listPets", "--server", server.url, *BEARER, "--timeout", "0.5")
        by_time = pets.call("listPets")
        pets.share_as_typed("listPets", "--max-answer", "10")
        by_size = pets.call("listPets")
        done.set()
    assert (by_time["body"], by_time["cut"]) == ('{"n":1}\n"é"\n', True)
    assert (by_size["body"], by_size["cut"]) == ('{"n":1}\n"', True)
    assert ("time ran out" in by_time["note"], "limit of 10 bytes" in by_size["note"]) == (True, True)


def test_headers_that_tell_of_paging_pass_and_credentials_never_do(pets):
    source = document()
    declared = {"headers": {"X-Region": {}, "Set-Cookie": {}, "X-Auth-Token": {}}}
    source["components"]["responses"] = {"Page": declared}
    source["paths"]["/pets"]["get"]["responses"] = {"200": {"$ref": "#/components/responses/Page"}}
    pets.load(source)
    passed = "link x-total-count next-page total-records x-next-page-token x-ms-continuation x-hasmore"
    passed += " x-ratelimit-remaining operation-location azure-asyncoperation x-region x-chosen"
    kept = "set-cookie x-auth-token x-session-count www-authenticate x-account-id server x-other"
    pets.upstream.answer = lambda _: (200, [], dict.fromkeys(f"{passed} {kept}".split(), "1"))
    pets.share("listPets", "--pass-header", "X-Chosen")
    assert set(pets.call("listPets")["headers"]) == {"content-type", *passed.split()}


def test_a_401_gives_its_reason_without_any_part_of_the_key(pets):
    reason = f"key lacks scope reports:read {KEY[:3]}***{KEY[-2:]}, ending in {KEY[-4:]}, from {KEY[2:12]}"
    pets.upstream.answer = lambda _: (401, {"error": reason})
    pets.share("listPets")
    assert "none was sent" in pets.failed("listPets")["message"]
    pets.share("listPets", *BEARER)
    error = pets.failed("listPets")
    assert error["code"] == "credentials_refused"
    assert error["message"].endswith('reports:read [redacted], ending in [redacted], from [redacted]"}')


def test_a_client_certificate_comes_from_named_secrets(pets, tmp_path):
    _, ours = self_signed("me", tmp_path)
    key = (tmp_path / "server.pem").read_text().removeprefix(ours)
    tls, pem = self_signed("localhost", tmp_path)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(cadata=ours)
    (tmp_path / "ca.pem").write_text(pem)
    with serving(lambda stream, _: stream.sendall(answer()), tls=tls) as server:
        where = ("--server", f"https://localhost:{server.port}", "--ca-file", tmp_path / "ca.pem")
        pets.share_as_typed("listPets", *where)
        assert "--client-cert-env" in pets.failed("listPets")["message"]
        pets.share_as_typed("listPets", "--client-cert-env", "CERT", "--client-key-env", "CERT_KEY")
        assert "secret set CERT_KEY" in pets.failed("listPets")["message"]
        for name, value in {"CERT": ours, "CERT_KEY": key}.items():
            pets.node.bnw(
                "provider", "secret", "set", name, stdin=value.replace("\n", "\r\n").encode("utf-8-sig")
            )
        assert pets.call("listPets")["body"] == "ok"
        for name, value in {"CERT": ours.replace("\n", " "), "CERT_KEY": key.replace("\n", "")}.items():
            pets.node.bnw("provider", "secret", "set", name, stdin=value)  # As a password field gives them.
        assert pets.call("listPets")["body"] == "ok"


def redirecting(pets, status, location):
    """The first request is redirected. Returns where each later one goes, and whether with the key."""
    pets.upstream.seen.clear()
    pets.upstream.answer = lambda seen: (
        (status, b"", {"Location": location}) if len(pets.upstream.seen) == 1 else (200, "there")
    )
    return lambda: [(each.method, each.target, "x-key" in each.headers) for each in pets.upstream.seen[1:]]


def test_a_redirect_is_followed_only_on_request_and_credentials_stay_with_the_operation(pets):
    pets.share("getPet", "listPets", "--secret-env", "KEY")
    hops = redirecting(pets, 302, "/pets/2")
    assert "nothing was fetched" in pets.call("getPet", id="1")["note"]
    assert hops() == []

    pets.share("getPet", "--follow-redirects")
    for location, with_key in [
        ("/pets/1/", True),
        ("/pets/2", True),
        ("/pets", False),
        ("/pets/%2e%2e", False),
    ]:
        hops = redirecting(pets, 307, location)
        assert pets.call("getPet", id="1")["body"] == "there"
        assert hops() == [("GET", location, with_key)]
    pets.share("listPets", "--follow-redirects", "--fix", "owner=me")
    for location, with_key in [("/pets/?owner=me", True), ("/pets?owner=you", False)]:
        hops = redirecting(pets, 301, location)
        pets.call("listPets")
        assert hops() == [("GET", location, with_key)]


def test_another_origin_gets_no_credential_and_cannot_lead_back_to_them(pets):
    pets.share("getPet", "--secret-env", "KEY", "--secret-query", "k=KEY", "--follow-redirects")
    with Upstream(lambda _: (302, b"", {"Location": f"{pets.upstream.url}/pets/2"})) as other:
        hops = redirecting(pets, 302, f"{other.url}/blob?sig=a%2Bb&k=k3y%2Fwith%2Bodd%3Dchars")
        assert pets.call("getPet", id="1")["body"] == "there"
    assert [(each.target, "x-key" in each.headers) for each in other.seen] == [("/blob?sig=a%2Bb", False)]
    assert hops() == [("GET", "/pets/2", False)]


def test_a_write_is_followed_only_by_a_get_after_303(pets):
    pets.share("createPet", "--secret-env", "KEY", "--follow-redirects", "--allow-side-effects")
    for status in (302, 307):
        hops = redirecting(pets, status, "/pets/")
        assert (pets.call("createPet", body={"name": "Rex"})["status"], hops()) == (status, [])
    hops = redirecting(pets, 303, "/pets/7")
    assert pets.call("createPet", body={"name": "Rex"})["body"] == "there"
    assert (hops(), pets.upstream.seen[1].body) == ([("GET", "/pets/7", False)], b"")


def test_a_redirect_that_leads_nowhere_stays_the_answer(pets):
    pets.share("getPet", "--follow-redirects")
    for location, cause in [("/pets/1", "more than 5"), ("ftp://localhost/", "must start"), ("/gone", "401")]:
        pets.upstream.answer = lambda seen, to=location: (
            401 if seen.path == "/gone" else 302,
            b"",
            {"Location": to},
        )
        output = pets.call("getPet", id="1")
        assert (output["status"], cause in output["note"]) == (302, True)


def test_each_hop_is_checked_like_any_address(pets, monkeypatch):
    dialled = []
    with serving(
        lambda stream, _: stream.sendall(answer(status=302, headers=f"Location: {location}\r\n"))
    ) as api:

        def dial(address, timeout):
            dialled.append(address[0])
            return real_dial(api.server_address, timeout)

        real_dial, real_resolve = socket.create_connection, socket.getaddrinfo
        names = {"api.example": "93.184.216.34", "inside.example": "127.0.0.1"}
        monkeypatch.setattr(socket, "create_connection", dial)
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda host, *a, **k: real_resolve(names.get(host, host), *a, **k)
        )
        consents = ("--allow-remote-execution", "--allow-private-network", "--follow-redirects")
        pets.share_as_typed("getPet", "--server", "http://api.example", *consents)
        for location, cause in [(api.url, "to this one"), ("http://inside.example/", "loopback")]:
            assert cause in pets.call("getPet", id="1")["note"], location
    assert set(dialled) == {"93.184.216.34"}
