import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rwx import RwxError, matcher_from, request_key

A = "https://api.shop.test"


def sidecar(*rows, servers=(f"{A}/v1",), **top):
    """From rows such as "GET /carts/{id} r getCart"."""
    listed = [
        {"key": f"s.{name}", "method": method, "path": path, "letter": letter, "marker": "settled"}
        for method, path, letter, name in map(str.split, rows)
    ]
    return {"vendor": "s", "servers": list(servers), "rows": listed} | top


SHOP = matcher_from(
    [
        sidecar(
            "GET /carts/{id} r getCart",
            "GET /carts/current r getCurrent",
            "POST /carts/{id} w editCart",
            "POST /carts/{id}:pay x payCart",
            "PUT /carts/{id}/note w setNote",
            "PUT /carts/current/{field} x resetField",
            "GET /tags/{id} r id",
            "DELETE /tags/{id} x id",
            "PUT /things/state x setState",
            "PUT /exports/{name}.{format} x startExport",
            "GET /bye x bye",
            "POST /quote r quote",
            "GET /café r cafe",
            "GET /legacy#Action=Drop x drop",
            servers=[f"{A}/v1", "https://ops.shop.test/admin"],
            serverTemplates=["https://{t}.eu.shop.test/v2"],
        )
    ]
)


@pytest.mark.parametrize(
    ("method", "url", "key"),
    [
        ("get", "https://API.Shop.test:443/v1/carts/42?x=1#f", "api.shop.test.GET /v1/carts/{id}"),
        ("POST", "http://shop.test:8080//a///b/", "shop.test:8080.POST /a/b"),
        ("GET", "https://shop.test", "shop.test.GET /"),
        ("PUT", "https://shop.test/u/3F2504E0-4F89-11D3-9A0C-0305E82C3301", "shop.test.PUT /u/{id}"),
        ("GET", "https://s.test/0123456789abcdef/0123456789abcde", "s.test.GET /{id}/0123456789abcde"),
        ("GET", "https://s.test/inv_9kq2m7x4p1/inv_AbCdEfGhIj", "s.test.GET /{id}/{id}"),
        ("GET", "https://s.test/team_membership/42.json", "s.test.GET /team_membership/42.json"),
        ("GET", "https://s.test/invoice_9kq2m7x4p1", "s.test.GET /invoice_9kq2m7x4p1"),
        ("GET", "https://shop.test/%41b/%34%32/a%2fb/5%", "shop.test.GET /Ab/{id}/a%2Fb/5%"),
        ("GET", "https://shop.test/a/../b/./café", "shop.test.GET /b/caf%C3%A9"),
        ("GET", "https://bücher.test/x/{id}", "xn--bcher-kva.test.GET /x/%7Bid%7D"),
    ],
)
def test_request_keys(method, url, key):
    assert request_key(method, url) == key


@pytest.mark.parametrize(
    ("method", "url", "name", "letter", "tie"),
    [
        ("GET", f"{A}/v1/carts/7", "getCart", "r", False),
        ("GET", f"{A}/v1/carts/current", "getCurrent", "r", False),
        ("get", "http://API.shop.test/v1//carts/7/?q=1", "getCart", "r", False),
        ("PUT", f"{A}/v1/carts/current/note", "resetField", "x", True),
        ("GET", f"{A}/v1/tags/5", "id", "x", False),
        ("GET", "https://ops.shop.test/admin/carts/7", "getCart", "r", False),
        ("GET", "https://a.b.eu.shop.test/v2/carts/7", "getCart", "r", False),
        ("POST", f"{A}/v1/carts/7", "editCart", "w", False),
        ("POST", f"{A}/v1/carts/7:pay", "payCart", "x", False),
        ("PUT", f"{A}/v1/exports/all.csv", "startExport", "x", False),
        ("GET", f"{A}/v1/%63arts/7", "getCart", "r", False),
        ("GET", f"{A}/v1/café", "cafe", "r", False),
        ("GET", "https://api.shop.test./v1/carts/7", "getCart", "r", False),
        ("GET", f"{A}/v1/legacy?Action=Drop", "drop", "x", False),
        ("HEAD", f"{A}/v1/bye", "bye", "x", False),
    ],
)
def test_documented_calls(method, url, name, letter, tie):
    match = SHOP.match(method, url)
    assert (match.key, match.letter, match.source, match.tie) == (f"s.{name}", letter, "spec", tie)


@pytest.mark.parametrize(
    ("method", "url", "letter"),
    [
        ("HEAD", f"{A}/v1/carts/7", "r"),
        ("GET", f"{A}/v10/carts/7", "r"),
        ("GET", f"{A}/admin/carts/7", "r"),
        ("GET", f"{A}:8443/v1/carts/7", "r"),
        ("GET", "https://eu.shop.test/v2/carts/7", "r"),
        ("POST", "https://api.shop.test@other.test/v1/quote", "x"),
        ("PUT", f"{A}/v1/exports/.csv", "w"),
        ("GET", f"{A}/%6Cogout", "x"),
        ("POST", f"{A}/v1/quote;x=1", "x"),
        ("POST", f"{A}/v1%2Fquote", "x"),
    ],
)
def test_other_calls_take_the_rules_label(method, url, letter):
    match = SHOP.match(method, url)
    assert (match.key, match.letter, match.source, match.tie) == (
        request_key(method, url),
        letter,
        "request",
        False,
    )


@pytest.mark.parametrize(
    ("method", "url"),
    [
        ("PUT", "https://api.shop.test./v1/things/state"),
        ("PUT", "https://x.eu.shop.test./v2/things/state"),
        ("PUT", f"{A}/%761/%74hings/state"),
        ("PUT", f"{A}/v1/things/state;x=1"),
        ("PUT", f"{A}/v1;a/things;b/st%61te%3Bc"),
        ("PUT", f"{A}/v1/things%2Fstate"),
        ("PUT", f"{A}/v1/other/..;/things/state"),
        ("POST", f"{A}/v1/carts/7%3Apay"),
        ("POST", f"{A}/v1/carts/7:pay;x=1"),
    ],
)
def test_another_spelling_of_an_x_is_still_x(method, url):
    match = SHOP.match(method, url)
    assert (match.letter, match.source) == ("x", "spec")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(["PUT /v1/things/state", "POST /v1/carts/7:pay", "GET /v1/bye", "POST /v1/carts/7"]),
    st.sets(st.integers(1, 20)),
    st.sampled_from(["", ";a=b", "/", ";a/"]),
    st.sampled_from(["", "."]),
)
def test_no_disguise_loosens_a_letter(call, escaped, tail, dot):
    method, path = call.split()
    disguised = "".join(f"%{ord(c):02x}" if i in escaped else c for i, c in enumerate(path))
    assert SHOP.match(method, f"{A}{dot}{disguised}{tail}").letter >= SHOP.match(method, A + path).letter


def test_an_escape_does_not_turn_a_tight_template_into_a_loose_literal():
    matcher = matcher_from([sidecar("POST /jobs/{id} x run", "POST /jobs/search r search")])
    assert matcher.match("POST", f"{A}/v1/jobs/search").letter == "r"
    assert matcher.match("POST", f"{A}/v1/jobs/%73earch").letter == "x"


@pytest.mark.parametrize(
    ("suffix", "host"),
    [("github.io", "stranger.github.io"), ("co.uk", "a.b.co.uk"), ("amazonaws.com", "b.s3.amazonaws.com")],
)
def test_a_template_over_other_owners_only_tightens(suffix, host):
    rows = ("POST /quote r quote", "PUT /state x setState")
    matcher = matcher_from([sidecar(*rows, serverTemplates=[f"https://{{x}}.{suffix}"])])
    assert matcher.match("POST", f"https://{host}/quote")[1:4] == ("x", "tight", "request")
    assert matcher.match("PUT", f"https://{host}/state").letter == "x"


def test_the_tightest_sidecar_wins_however_vague_its_path():
    matcher = matcher_from([sidecar("POST /a/b r exact"), sidecar("POST /{p}/{q} w vague")])
    assert matcher.match("POST", f"{A}/v1/a/b") == ("s.vague", "w", "settled", "spec", True)


def test_one_row_through_two_servers_is_no_tie():
    matcher = matcher_from([sidecar("GET /a r a", servers=[f"{A}/v1", "http://api.shop.test/v1/"])])
    assert not matcher.match("GET", f"{A}/v1/a").tie


def test_no_servers_means_the_vendor():
    matcher = matcher_from([sidecar("POST /quote r quote", servers=[], vendor="shop.test")])
    assert matcher.match("POST", "https://shop.test/quote").source == "spec"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([], "not a JSON object"),
        ({"vendor": "old", "rows": []}, r"\(old\).*no \"servers\""),
        (sidecar(rows=None), '"rows"'),
        (sidecar(rows=[7]), "row 1"),
        (sidecar(rows=[{"key": ""}]), '"key"'),
        (sidecar("GET /a z a"), '"letter" of row 1'),
        (sidecar(servers=[7]), "list of text"),
        (sidecar(servers=["tenant.shop.test"]), "absolute URL"),
        (sidecar(serverTemplates=["https://{a}.com"]), "template"),
        (sidecar(serverTemplates=["https://api-{a}.shop.test"]), "template"),
    ],
)
def test_a_bad_sidecar_is_named_with_its_fault(bad, cause):
    with pytest.raises(RwxError, match=f"Sidecar 2.*{cause}"):
        matcher_from([sidecar(), bad])


@pytest.mark.parametrize("url", ["ftp://api.shop.test/a", "/v1/carts", "https://", "https://a.test/\ud800"])
def test_only_http_urls_are_matched(url):
    with pytest.raises(RwxError, match="http or https"):
        SHOP.match("GET", url)


def test_matching_and_the_rules_load_nothing_heavy():
    script = (
        "import sys, rwx; rwx.matcher_from([]).match('GET', 'https://a.test/');"
        "rwx.classify({'method': 'GET', 'path': '/'}); rwx.classify_call;"
        "print(*{'django', 'httpx', 'numpy', 'onnxruntime', 'yaml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
