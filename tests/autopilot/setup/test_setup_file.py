"""`bnw node export` and `bnw node apply`."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from tests.autopilot.backends.servers import ScriptedServer
from tests.rest_tools.oauth.issuer import Notes
from tests.support.shop import DOCUMENT, KEY, share_shop

BY_HAND = """\
version: 1
services:
  shop:
    kind: rest
    document: shop.json
    server: http://localhost:1
    auth: bearer
    secret_env: SHOP_KEY
    mode: auto
    tools:
      getItem:
      sendPayment:
        allow_side_effects: true
        mode: ask
agents:
  bot:
    grants:
    - service: shop
      tools: [shop_getItem]
"""


def exported(node, folder):
    names = node.bnw("node", "export", "-o", folder)["files"]
    return {name: (folder / name).read_bytes() for name in names}


@pytest.fixture
def by_hand(tmp_path):
    (tmp_path / "shop.json").write_text(json.dumps(DOCUMENT))
    (tmp_path / "bnw.yaml").write_text(BY_HAND)
    return tmp_path / "bnw.yaml"


@pytest.mark.parametrize("way", ["embedded", "postgres"])
def test_an_export_applied_to_a_fresh_home_exports_the_same_bytes(node, make_node, way, upstream, tmp_path):
    shop = share_shop(node, upstream, "--auto-up-to", "r", "--access", "account", "--header", "X-V=1e3")
    Notes(node, upstream, "--authorize-param", "audience=007")
    server = ScriptedServer(tmp_path)
    server.add(node, "--tool", "one=r", "two", "--secret-env", f"KEY={shop.secret}", "--keep-alive", 0)
    newer = node.bnw("rest", "import", "-", stdin=DOCUMENT | {"x-new": True})["hash"]
    for command in (
        f"rest share {newer} renameItem --name {shop.name} --fix id=7 --unset header --timeout 2.5",
        f"rest label {shop.name} sendPayment --set w",
        f"provider add-model llm --url {upstream.url} --model a --letter w --mode auto",
        "agent add no --contacts --tool-list search",
        f"contact add {sign_card(Keys.generate(), 'Zoë', 'https://zoe.example.com').envelope}",
        f"provider grant {shop.read} no --only --ask --days 7",
        "provider revoke box_two Zoë",
        "provider grant llm Zoë",
    ):
        node.bnw(*command.split())
    files, started = exported(node, tmp_path / "a"), server.noted("processes")
    audit = node.bnw("node", "audit")
    assert node.bnw("node", "apply", tmp_path / "a", "--prune")["changes"] == []
    assert node.bnw("node", "audit") == audit

    fresh = make_node(way)
    assert "is not set" in " ".join(fresh.bnw("node", "apply", tmp_path / "a")["needs"])
    assert exported(fresh, tmp_path / "b") == files
    assert fresh.bnw("node", "apply", tmp_path / "a")["changes"] == []
    assert (KEY.encode() in b"".join(files.values()), server.noted("processes")) == (False, started)
    fresh.bnw("provider", "secret", "set", shop.secret, stdin=KEY)
    fresh.bnw("provider", "policy", "box_one", "--mode", "auto")
    assert fresh.bnw("invoke", "call", "box_one")["state"] == "completed"


def test_the_published_schema_is_todays_and_fits_a_file(node, by_hand, tmp_path):
    schema = json.loads((Path(__file__).parents[3] / "docs/bnw.schema.json").read_text())
    assert schema == json.loads(exported(node, tmp_path / "out")["bnw.schema.json"]), (
        "Copy it from an export."
    )
    jsonschema.validate(yaml.safe_load(BY_HAND), schema)


def test_nothing_is_removed_without_prune(node, by_hand, upstream, tmp_path):
    node.bnw("node", "apply", by_hand)
    before = exported(node, tmp_path / "before")
    share_shop(node, upstream)
    for command in (
        "agent add other",
        "rest share shop renameItem --allow-side-effects",
        "provider revoke shop_sendPayment bot",
        "rest label shop sendPayment --set w",
    ):
        node.bnw(*command.split())
    assert node.bnw("node", "apply", by_hand)["changes"] == []
    node.bnw("provider", "policy", "shop_getItem", "--max-per-hour", 1)
    [change] = node.bnw("node", "apply", by_hand)["changes"]
    assert (change["subject"], change["loosens"]) == ("shop_getItem", True)
    node.bnw("node", "apply", by_hand, "--prune")
    assert exported(node, tmp_path / "after") == before


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("version: 1", "version: 2", 1, "version 1"),
        ("kind: rest", "kind: soap", 4, "one of rest, mcp, model"),
        ("shop.json", "../shop.json", 5, "not in or below"),
        ("shop.json", "nothing.json", 5, "Cannot read"),
        ("http://localhost:1", "https://shop.example.com", 11, "--allow-remote-execution"),
        ("SHOP_KEY", "sk-live-1", 8, "never its value"),
        ("SHOP_KEY", "123456", 8, "Put it in quotes"),
        ("mode: auto", "mood: auto", 9, "Did you mean mode"),
        ("mode: auto", "timeout: 0", 9, "between 0.1 and 3,600"),
        ("getItem:", "getItm:", 11, "Did you mean getItem"),
        ("allow_side_effects: true", "timeout: 3", 12, "--allow-side-effects"),
        ("mode: ask", "name: shop_getItem", 14, "no two have the same"),
        ("[shop_getItem]", "[shop_getItm]", 18, "Did you mean shop_getItem"),
        ("[shop_getItem]", "[shop_getItem", 20, "not valid YAML"),
    ],
)
def test_a_mistake_is_told_with_its_line_and_changes_nothing(node, by_hand, right, wrong, line, cause):
    by_hand.write_text(BY_HAND.replace(right, wrong, 1))
    message = node.refused("node", "apply", by_hand)["message"]
    assert (f"line {line}" in message, cause in message, "sk-live-1" in message) == (True, True, False), (
        message
    )
    assert (node.bnw("rest", "list"), node.bnw("node", "audit")) == (
        {"apis": [], "documents": []},
        {"entries": []},
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(node, by_hand, encoding):
    clean = node.bnw("node", "apply", by_hand, "--dry-run")
    by_hand.write_text(BY_HAND, encoding=encoding, newline="\r\n")
    assert node.bnw("node", "apply", by_hand, "--dry-run") == clean


def test_one_document_from_two_addresses_keeps_each_services_server(node, make_node, upstream, tmp_path):
    upstream.answer = lambda _seen: (200, DOCUMENT | {"servers": [{"url": "/api"}]})
    servers = {"live": upstream.url, "test": upstream.url.replace("127.0.0.1", "localhost")}
    for name, url in servers.items():
        node.bnw(
            "rest",
            "share",
            node.bnw("rest", "import", f"{url}/openapi.json")["hash"],
            "getItem",
            "--name",
            name,
        )
    exported(node, tmp_path)
    fresh = make_node()
    fresh.bnw("node", "apply", tmp_path)
    assert [api["server"] for api in fresh.bnw("rest", "list")["apis"]] == [
        f"{url}/api" for url in servers.values()
    ]


def test_the_api_applies_what_it_exports_but_starts_no_program(served, upstream):
    shop, api = share_shop(served, upstream), served.api()
    setup = api.get("/setup").json()
    content = yaml.safe_load(setup["text"])
    text = json.dumps({"version": 1, "services": {shop.name: content["services"][shop.name]}})
    served.bnw("provider", "remove", shop.name)
    api.post("/setup", json={"text": text, "documents": setup["documents"]}).raise_for_status()
    assert len(served.bnw("provider", "list", shop.name)["capabilities"]) == 3
    program = {
        "version": 1,
        "services": {"box": {"kind": "mcp", "command": ["true"], "tools": {"one": None}}},
    }
    assert api.post("/setup", json={"text": json.dumps(program)}).status_code == 403
