import gzip
import json

import pytest

from rwx import DocumentError, LoadError, classify_call, find_spec, load_spec
from rwx.errors import SignInNeeded
from rwx.http import plain_client
from rwx.sources import discovery
from tests.rwx.support import FakeWeb, api, page, static_site

SHOP = api("POST /quote getQuote", "PUT /state resetState")
API = "https://api.eu.shop.test"
ELSEWHERE = "https://cdn.other.test/shop.json"


def catalog(*hrefs):
    return page({"linkset": [{"anchor": API, "service-desc": [{"href": href} for href in hrefs]}]})


def test_a_file_is_read_with_its_bytes(tmp_path):
    file = tmp_path / "shop.gz"
    file.write_bytes(gzip.compress(json.dumps(SHOP).encode()))
    spec = load_spec(file)
    assert (spec.document.title, spec.data, spec.address) == ("Shop", file.read_bytes(), None)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(LoadError, match=r"no file api\.shop\.test.*https://"):
        load_spec("api.shop.test", FakeWeb({}))
    with pytest.raises(LoadError, match="Is a directory"):
        load_spec(tmp_path)


def test_a_url_is_followed_through_redirects_and_servers_resolve_against_the_last():
    pages = {
        "/old.json?key=hush": page(status=302, location="/v2/new"),
        "/v2/new": page(SHOP | {"servers": [{"url": "api"}]}),
    }
    with static_site(pages) as server:
        spec = load_spec(f"{server.url}/old.json?key=hush")
    assert spec.document.servers == (f"{server.url}/v2/api",)
    assert spec.source == f"{server.url}/old.json"


def test_a_bare_loopback_address_keeps_its_scheme_and_port():
    with static_site({"/": page(b"<html>"), "/swagger.json": page(SHOP)}) as server:
        assert find_spec(server.url).source == f"{server.url}/swagger.json"
    paths = [request.path for request in server.seen]
    assert paths == ["/", "/.well-known/api-catalog", "/", "/openapi.json", "/openapi.yaml", "/swagger.json"]


@pytest.mark.parametrize("place", ["/swagger.v1.json", "/api/spec.yaml", "/v1/__api__"])
def test_well_known_servers_are_found_also_below_a_path(place):
    for base in (API, f"{API}/tools"):
        assert load_spec(base, FakeWeb({base + place: page(SHOP)})).source == base + place


@pytest.mark.parametrize(
    ("fetched", "servers"),
    [
        ("http://git.shop.test", ("http://git.shop.test/v1",)),
        ("https://git.shop.test", ("https://git.shop.test/v1", "http://git.shop.test/v1")),
        ("http://docs.shop.test", ("https://git.shop.test/v1", "http://git.shop.test/v1")),
    ],
)
def test_a_server_with_both_schemes_is_called_as_it_was_fetched(fetched, servers):
    swagger = {"swagger": "2.0", "host": "git.shop.test", "basePath": "/v1", "schemes": ["https", "http"]}
    openapi = {"openapi": "3.0.3", "servers": [{"url": f"{s}://git.shop.test/v1"} for s in ("https", "http")]}
    for source in (swagger, openapi):
        web = FakeWeb({f"{fetched}/a.json": page(source | {"paths": {}})})
        assert load_spec(f"{fetched}/a.json", web).document.servers == servers


@pytest.mark.parametrize("asked", ["", "/api/spec.yaml"])
@pytest.mark.parametrize("answer", [page(status=403), page(status=302, location="/login?next=%2F")])
def test_a_locked_document_is_not_called_a_web_page(asked, answer):
    web = FakeWeb({f"{API}/api/spec.yaml": answer, f"{API}/login?next=%2F": page(b"<!DOCTYPE html>")})
    with pytest.raises(SignInNeeded, match=r"spec\.yaml (answered 403|redirects to the sign-in page)"):
        load_spec(API + asked, web)


def test_the_plain_client_stops_at_the_size_limit():
    with static_site({"/": page(b"x" * 11)}) as server, pytest.raises(OSError, match="limit of 10 bytes"):
        plain_client("GET", server.url, timeout=5, headers={}, body=None, max_bytes=10)


@pytest.mark.parametrize(
    "pages",
    [
        {f"{API}/.well-known/api-catalog": catalog("/missing", ELSEWHERE)},
        {"https://shop.test/.well-known/api-catalog": catalog(ELSEWHERE)},
        {f"{API}/.well-known/api-catalog": page([{"service-desc": {"href": ELSEWHERE}}])},
        {f"{API}/.well-known/api-catalog": page({"service-desc": [{"href": ELSEWHERE}]})},
        {f"{API}/": page(link=f'</a,b>; rel=help; title="x, y", <{ELSEWHERE}>; REL="about Service-Desc"')},
        {f"HEAD {API}/": page(status=405), f"{API}/": page(link=f"<{ELSEWHERE}>;rel=service-desc")},
        {f"{API}/": OSError("down"), "https://eu.shop.test/": page(link=f"<{ELSEWHERE}>; rel=service-desc")},
    ],
)
def test_a_catalog_or_link_comes_before_the_usual_paths(pages):
    web = FakeWeb({ELSEWHERE: page(SHOP), f"{API}/openapi.json": page(SHOP), **pages})
    spec = load_spec(API, web)
    assert (spec.source, spec.address) == (ELSEWHERE, f"{API}/")


@pytest.mark.parametrize(
    "place", [f"{API}/v1/openapi.yaml", f"{API}/v3/api-docs", "https://developers.shop.test/swagger.json"]
)
def test_the_usual_places_are_tried_past_pages_that_are_no_document(place):
    decoys = {
        f"{API}/.well-known/api-catalog": page(b"[" * 100_000),
        f"{API}/v1/openapi.json": page(api()),
        f"{API}/openapi.json": page(b"<html>"),
    }
    assert find_spec("api.eu.shop.test/v1", FakeWeb({**decoys, place: page(SHOP)})).source == place


@pytest.mark.parametrize(
    "target",
    [
        "https://127.0.0.1/a",
        "https://[::1]/a",
        "https://0x7f.1/a",
        "https://localhost./a",
        "https://app.localhost/a",
        "https://intranet/a",
        "http://cdn.other.test/a",
        "http://api.eu.shop.test/a",
        "file:///a",
    ],
)
def test_neither_a_link_nor_a_redirect_leads_to_a_local_or_plain_address(target):
    web = FakeWeb(
        {
            f"{API}/.well-known/api-catalog": catalog(target),
            f"{API}/openapi.json": page(status=302, location=target),
        }
    )
    assert find_spec(API, web) is None
    assert [url for url in web.visited if url.endswith("/a")] == []


def test_the_search_stays_below_the_public_suffix():
    web = FakeWeb({})
    find_spec("https://api.shop.co.uk", web)
    hosts = {url.split("/")[2] for url in web.visited}
    assert hosts == {f"{label}shop.co.uk" for label in ("", "api.", "docs.", "developer.", "developers.")}


def test_only_three_links_of_a_catalog_are_followed():
    web = FakeWeb({f"{API}/.well-known/api-catalog": catalog(*(f"/link/{n}" for n in range(9)))})
    find_spec(API, web)
    assert sum("/link/" in url for url in web.visited) == 3


def test_no_request_starts_after_the_time_is_up(monkeypatch):
    monkeypatch.setattr(discovery, "SEARCH_SECONDS", -1)
    web = FakeWeb({})
    assert find_spec(API, web) is None
    assert web.visited == [f"{API}/"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (page(status=404), "answered 404"),
        (page(b'{"openapi": '), "line 1"),
        (page(status=301, location="/mine.json"), "more than 5 times"),
        (OSError("its name does not resolve"), "does not resolve"),
    ],
)
def test_a_named_file_that_fails_is_not_replaced_by_another(answer, cause):
    web = FakeWeb({f"{API}/mine.json": answer, f"{API}/openapi.json": page(SHOP)})
    with pytest.raises(DocumentError, match=cause):
        load_spec(f"{API}/mine.json", web)


def test_finding_nothing_says_why_and_hides_the_query():
    with pytest.raises(LoadError, match=r"No OpenAPI document.*answered 404") as caught:
        load_spec(f"{API}/?key=hush", FakeWeb({}))
    assert "hush" not in caught.value.message


@pytest.mark.parametrize("address", ["ftp://shop.test/a.json", "https://me:hush@shop.test/a.json"])
def test_an_unfit_address_is_never_requested(address):
    web = FakeWeb({})
    with pytest.raises(LoadError) as caught:
        load_spec(address, web)
    assert web.visited == []
    assert "hush" not in caught.value.message


def test_a_found_document_labels_calls_to_its_servers_and_to_the_address_asked():
    found = find_spec(API, FakeWeb({f"{API}/openapi.json": page(SHOP)}))
    for host in (API, "https://api.shop.test"):
        assert classify_call(found, "POST", f"{host}/v1/quote")[:2] == ("api.eu.shop.test.getQuote", "r")
    assert classify_call(found, "POST", "https://other.test/v1/quote")[:2] == (
        "other.test.POST /v1/quote",
        "x",
    )
    assert classify_call(None, "POST", f"{API}/v1/quote").source == "request"
