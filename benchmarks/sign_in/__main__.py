"""The official MCP clients sign in, outlive their token, and are cut off. `scripts/try-sign-in` runs this."""

import logging
import sys
import time
from contextlib import ExitStack

import pytest

from benchmarks.sign_in.clients import WantsConsent, python_client, typescript_client
from benchmarks.sign_in.site import TOKEN_SECONDS, Site

_PING = """async ([url, token]) => {
    const answer = await fetch(url, {
        method: "POST",
        headers: {"Content-Type": "application/json", Accept: "application/json, text/event-stream",
                  ...(token && {Authorization: `Bearer ${token}`})},
        body: JSON.stringify({jsonrpc: "2.0", id: 1, method: "ping"}),
    });
    return [answer.status, answer.headers.get("WWW-Authenticate")];
}"""


def connect(site, stack, language, client, way):
    name = f"{language} by {way}"
    redirect = f"{site.web_client if way == 'document' else site.loopback.url}/callback"
    metadata = {"client_name": name, "redirect_uris": [redirect]}
    metadata["grant_types"] = ["authorization_code", "refresh_token"]
    document = site.publish(language, metadata) if way == "document" else None
    use = stack.enter_context(client(site, metadata, document))
    answers, _ = use([site.shop.read, site.shop.rename, site.withheld.read])
    assert answers[0]["output"]["status"] == 200, answers
    assert answers[1:] == [None, None], answers
    shown = site.node.bnw("agent", "show", name)
    assert (shown["oauth_client"]["id"] == document) == (way == "document"), shown
    print(f"ok  {name}: connects, and has only what was chosen", flush=True)
    return name, use


def ping_from(site, page, token):
    site.tab.goto(page)
    return site.tab.evaluate(_PING, [site.mcp, token])


def main(*folders):
    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It logs the cut-off as a failure.
    with Site(*folders) as site, ExitStack() as stack:
        site.start()
        connected = dict(
            connect(site, stack, language, client, way)
            for language, client in (("Python", python_client), ("TypeScript", typescript_client))
            for way in ("document", "registration")
        )
        tokens = {name: use([site.shop.read])[1] for name, use in connected.items()}
        time.sleep(TOKEN_SECONDS)
        for name, use in connected.items():
            assert site.in_browser(ping_from, site, f"{site.other}/callback", tokens[name])[0] == 401
            answers, token = use([site.shop.read] * 4)
            assert [each["state"] for each in answers] == ["completed"] * 4, answers
            assert token != tokens[name]
            print(f"ok  {name}: outlives its token, with four calls at once", flush=True)
            if name.endswith("document"):
                own, other = f"{site.web_client}/callback", f"{site.other}/callback"
                assert site.in_browser(ping_from, site, own, token)[0] == 200
                assert "resource_metadata" in site.in_browser(ping_from, site, other, None)[1]
                print(f"ok  {name}: a page of its site can call too", flush=True)
            site.node.bnw("agent", "remove", name)
            with pytest.raises(WantsConsent):
                use([site.shop.read])
            print(f"ok  {name}: is cut off by removal", flush=True)
        assert "bnw1." not in site.node.log
        assert "Traceback" not in site.node.log, site.node.log


main(*sys.argv[1:])
