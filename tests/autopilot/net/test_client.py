import gzip
import logging
import socket
import ssl
import threading
import time
import traceback
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings

from autopilot.errors import BadAnswer, EffectsUnknown, NotSent
from autopilot.net import GuardedClient, Reach
from tests.autopilot.net.servers import answer, self_signed, serving

PUBLIC = "93.184.216.34"  # Only ever handed to fake diallers.


def get(client, url, **options):
    return client.fetch("GET", url, **{"timeout": 5, "max_bytes": 1000} | options)


def replying(data):
    return serving(lambda stream, _request: stream.sendall(data))


def never_dial(*_):
    pytest.fail("dialled a refused address")


@pytest.fixture
def client():
    return GuardedClient(Reach())


@pytest.mark.parametrize(
    ("addresses", "private"),
    [
        (["10.0.0.1"], False),
        ([PUBLIC, "192.168.1.1"], False),
        (["100.64.0.1"], False),
        (["::ffff:10.0.0.1"], False),
        (["127.0.0.1"], True),
        (["169.254.0.1"], True),
        ([], False),
    ],
)
def test_one_refused_address_refuses_the_name(addresses, private):
    client = GuardedClient(Reach(private), resolver=lambda _: addresses, dialler=never_dial)
    with pytest.raises(NotSent):
        get(client, "https://api.example.com/")


def test_plain_http_to_a_public_name_is_not_sent():
    client = GuardedClient(Reach(), resolver=lambda _: [PUBLIC], dialler=never_dial)
    with pytest.raises(NotSent, match="plain http"):
        get(client, "http://api.example.com/")


def test_the_checked_address_is_dialled_and_the_certificate_is_the_names(tmp_path):
    tls, pem = self_signed("api.example.com", tmp_path)
    answers, dialled = iter([[PUBLIC], ["10.0.0.1"]]), []
    with serving(tls=tls) as server:

        def dial(address, port, timeout):
            dialled.append((address, port))
            return server.dial(address, port, timeout)

        client = GuardedClient(Reach(ca_pem=pem), resolver=lambda _: next(answers), dialler=dial)
        assert get(client, "https://api.example.com/").body == b"ok"
    assert dialled == [(PUBLIC, 443)]
    assert b"Host: api.example.com\r\n" in server.requests[0]


def test_a_certificate_must_be_trusted_and_for_this_host(tmp_path):
    tls, pem = self_signed("api.example.com", tmp_path)
    with serving(tls=tls) as server:
        trusting = GuardedClient(Reach(ca_pem=pem), resolver=lambda _: [PUBLIC], dialler=server.dial)
        get(trusting, "https://api.example.com/")
        with pytest.raises(NotSent, match="certificate"):
            get(trusting, "https://other.example.com/")
        plain = GuardedClient(Reach(), resolver=lambda _: [PUBLIC], dialler=server.dial)
        with pytest.raises(NotSent, match="certificate"):
            get(plain, "https://api.example.com/")
    assert len(server.requests) == 1


def test_the_next_address_is_tried_when_one_is_unreachable():
    with serving() as server:

        def dial(address, port, timeout):
            if address == "10.0.0.1":
                raise ConnectionRefusedError
            return server.dial(address, port, timeout)

        client = GuardedClient(Reach(True), resolver=lambda _: ["10.0.0.1", "10.0.0.2"], dialler=dial)
        assert get(client, "http://nas.example/").status == 200


def test_dns_is_under_the_deadline():
    released = threading.Event()
    client = GuardedClient(Reach(), resolver=lambda _: released.wait(30) and [], dialler=never_dial)
    with pytest.raises(NotSent, match="time ran out"):
        get(client, "https://api.example.com/", timeout=0.05)
    released.set()


def test_a_refused_connection_is_not_sent(client):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(NotSent, match="refused"):
            get(client, f"http://127.0.0.1:{unused.getsockname()[1]}/")


def test_a_spent_deadline_sends_nothing_on_a_pooled_connection(client):
    with serving() as server:
        get(client, server.url)
        with pytest.raises(NotSent):
            get(client, server.url, timeout=0)
    assert len(server.requests) == 1


@pytest.mark.parametrize("data", [b"", b"key=hunter2\r\n\r\n", answer(b"whole")[:-2]])
def test_a_broken_answer_is_unknown_never_retried_and_quotes_nothing(client, data):
    def hang_up(stream, _request):
        stream.sendall(data)
        stream.close()

    with serving(hang_up) as server:
        url = f"{server.url}/?key=hunter2"
        with pytest.raises(EffectsUnknown) as failure:
            get(client, url)
    assert len(server.requests) == 1
    assert "hunter2" not in "".join(traceback.format_exception(failure.value))


def test_a_dripping_server_meets_the_deadline(client):
    def drip(stream, _request):
        for byte in answer(b"x" * 100):
            stream.sendall(bytes([byte]))
            time.sleep(0.01)

    with serving(drip) as server, pytest.raises(EffectsUnknown, match="time ran out"):
        get(client, server.url, timeout=0.2)


def test_a_connection_is_reused_until_the_server_closes_it(client):
    with serving() as server:
        get(client, server.url)
        get(client, server.url)
        assert len(server.connections) == 1
        server.connections[0].shutdown(socket.SHUT_RDWR)
        assert get(client, server.url).body == b"ok"
    assert (len(server.connections), len(server.requests)) == (2, 3)


@pytest.mark.parametrize("data", [answer(headers="Keep-Alive: timeout=1\r\n"), answer() + answer(b"stray")])
def test_a_doubtful_connection_is_not_reused(client, data):
    with replying(data) as server:
        assert [get(client, server.url).body for _ in range(2)] == [b"ok", b"ok"]
    assert len(server.connections) == 2


def test_a_redirect_is_an_answer(client):
    with replying(answer(status=307, headers="Location: /elsewhere\r\n")) as server:
        assert get(client, server.url).headers["location"] == "/elsewhere"
    assert len(server.requests) == 1


def test_answers_are_capped_before_and_after_decompression(client):
    def zipped(size):
        return answer(gzip.compress(bytes(size)), headers="Content-Encoding: gzip\r\n")

    for fitting in (answer(bytes(1000)), zipped(1000)):
        with replying(fitting) as server:
            assert get(client, server.url).body == bytes(1000)
    for excessive in (answer(bytes(1001)), zipped(500_000)):
        with replying(excessive) as server, pytest.raises(BadAnswer, match="over the limit"):
            get(client, server.url)


def test_a_header_cannot_add_another(client):
    with serving() as server, pytest.raises(NotSent) as refusal:
        get(client, server.url, headers={"X-Key": "hunter2\r\nX-Other: 1"})
    assert server.connections == []
    assert "hunter2" not in refusal.value.message


def test_200_calls_at_once_each_get_their_own_answer(client):
    everyone = threading.Barrier(200, timeout=30)

    def echo_path(stream, request):
        everyone.wait()
        stream.sendall(answer(request.split()[1]))

    with serving(echo_path) as server, ThreadPoolExecutor(200) as threads:
        bodies = list(threads.map(lambda n: get(client, f"{server.url}/{n}", timeout=30).body, range(400)))
    assert bodies == [f"/{n}".encode() for n in range(400)]


def test_no_cookie_is_kept_and_nothing_secret_is_logged(client, caplog):
    caplog.set_level(logging.DEBUG)
    with replying(answer(headers="Set-Cookie: session=hunter2\r\n")) as server:
        for _ in range(2):
            get(client, f"{server.url}/?key=hunter2")
    assert b"session" not in server.requests[1]
    assert "hunter2" not in caplog.text


TEXT = b"0123456789" * 60_000


@pytest.mark.parametrize(
    ("coding", "data"),
    [
        ("gzip", gzip.compress(TEXT[:7]) + gzip.compress(TEXT[7:]) + bytes(3)),
        ("deflate", zlib.compress(TEXT)),
        ("deflate", zlib.compress(TEXT, wbits=-15)),
    ],
    ids=["members", "zlib", "raw"],
)
@pytest.mark.parametrize("step", [1, 100_000])
def test_content_codings_are_undone_however_they_arrive(client, coding, data, step):
    pieces = [data[at : at + step] for at in range(0, len(data), step)]
    head = f"HTTP/1.1 200 X\r\nContent-Encoding: {coding}\r\nTransfer-Encoding: chunked\r\n\r\n".encode()
    with replying(head + b"".join(b"%x\r\n%b\r\n" % (len(each), each) for each in [*pieces, b""])) as server:
        assert get(client, server.url, max_bytes=len(TEXT)).body == TEXT


def test_a_compressed_body_that_lacks_its_end_is_not_whole(client):
    data = answer(gzip.compress(b"abc")[:-4], headers="Content-Encoding: gzip\r\n")
    with replying(data) as server, pytest.raises(BadAnswer, match="damaged"):
        get(client, server.url)


def test_a_server_that_wants_a_client_certificate_gets_it_or_says_so(tmp_path):
    _, ours = self_signed("me", tmp_path)
    with_key = (tmp_path / "server.pem").read_text()
    tls, pem = self_signed("localhost", tmp_path)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_verify_locations(cadata=ours)
    with serving(tls=tls) as server:
        url = f"https://localhost:{server.port}"
        for unfit, cause in [(None, "wants a client certificate"), (ours, "its key")]:
            with pytest.raises(NotSent, match=cause):
                get(GuardedClient(Reach(ca_pem=pem, client_pem=unfit)), url)
        assert get(GuardedClient(Reach(ca_pem=pem, client_pem=with_key)), url).body == b"ok"
    assert len(server.requests) == 1


def test_a_proxy_tunnels_to_a_name_that_it_resolves_itself(tmp_path, monkeypatch):
    tls, pem = self_signed("api.example.com", tmp_path)
    tunnelled = []

    def tunnel(stream, request):
        if b"api.example.com" not in request:
            return stream.sendall(answer(status=403))
        stream.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        with tls.wrap_socket(stream, server_side=True) as inside:
            while data := inside.recv(65536):
                tunnelled.append(data)
                inside.sendall(answer())
        return None

    with serving(tunnel) as proxy, serving() as local:
        monkeypatch.setattr(settings, "BNW_OUTBOUND_PROXY", f"http://me:pw@proxy.example:{proxy.port}")
        client = GuardedClient(Reach(ca_pem=pem), resolver={"proxy.example": ["127.0.0.1"]}.__getitem__)
        assert [get(client, "https://api.example.com/a").body for _ in range(2)] == [b"ok", b"ok"]
        assert get(client, local.url).body == b"ok"
        for url, cause in [
            ("https://other.example.com", "proxy answered 403"),
            ("https://10.0.0.1", "private"),
        ]:
            with pytest.raises(NotSent, match=cause):
                get(client, url)
    assert [each.split()[1] for each in proxy.requests] == [b"api.example.com:443", b"other.example.com:443"]
    assert b"Proxy-Authorization: Basic bWU6cHc=" in proxy.requests[0]
    assert tunnelled[0].startswith(b"GET /a ")
    assert b"Proxy" not in tunnelled[0]
