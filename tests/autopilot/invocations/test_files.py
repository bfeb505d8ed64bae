"""An answer's file: through every door, and through retention and backups."""

import asyncio
import base64
import hashlib
import json
import random
import time
from pathlib import Path
from unittest import mock

from django.conf import settings

from autopilot.crypto import envelopes
from autopilot.doors.mcp import calling
from autopilot.invocations.reading import find_invocation
from tests.autopilot.doors.mcp.client import McpAgent, message
from tests.autopilot.peers.test_two_nodes import introduce
from tests.console.reader import Reader
from tests.support.shop import AUTO, Agent, payment, share_shop

DATA = b"plain words " + random.Random(1).randbytes(2_500_000)
ITEM = {"id": "1"}


def giving(upstream, data=DATA, media_type="application/zip"):
    upstream.answer = lambda _: (200, data, {"Content-Type": media_type})


def saved(node, call, folder):
    node.bnw("invoke", "show", call["id"], "-o", folder / "saved")
    return (folder / "saved").read_bytes()


def test_the_api_serves_a_file_and_its_ranges_to_its_requester_alone(live, upstream):
    shop, agent = share_shop(live, upstream, *AUTO), Agent(live)
    giving(upstream, media_type="text/html")
    call = agent.call(shop.read, ITEM)
    route = f"/invocations/{call['id']}/file"

    whole = agent.api.get(route, headers={"Accept": "text/html"})
    assert (whole.content, whole.headers["content-disposition"][:10]) == (DATA, "attachment")
    assert call["output"]["file"]["sha256"] == hashlib.sha256(DATA).hexdigest()
    for asked, part in {
        "65530-65540": DATA[65530:65541],
        "-5": DATA[-5:],
        "2500000-9999999": DATA[2500000:],
    }.items():
        got = agent.api.get(route, headers={"Range": f"bytes={asked}"})
        assert (got.status_code, got.content) == (206, part)
    assert agent.api.get(route, headers={"Range": "bytes=9999999-"}).status_code == 416
    assert Agent(live).api.get(route).status_code == 404
    assert live.api().get(route).content == DATA


def test_an_agent_sees_images_selects_from_large_json_and_uploads_by_name(served, upstream):
    shop, agent = share_shop(served, upstream, *AUTO), McpAgent(served)
    giving(
        upstream, json.dumps([{"id": n, "t": "x" * 100} for n in range(11_000)]).encode(), "application/json"
    )
    large = agent.use(shop.read, **ITEM)
    assert (large["output"]["body"], "`select`" in large["note"]) == (None, True)
    assert agent.use("get_result", id=large["id"], select="body[?id > `10997`].id")["output"] == [
        10998,
        10999,
    ]

    giving(upstream, DATA[:70], "image/png")
    result = agent.ask("tools/call", name=shop.read, arguments=ITEM)
    encoded, image_id = base64.b64encode(DATA[:70]).decode(), result["structuredContent"]["id"]
    assert result["content"][1] == {"type": "image", "mimeType": "image/png", "data": encoded}
    assert agent.use("get_result", id=image_id, select="file.size")["output"] == 70

    giving(upstream, b"{}", "application/json")
    upload = payment(note=f"bnw-file:{image_id}")
    assert McpAgent(served).use(shop.pay, **upload)["error"]["code"] == "unknown_invocation"
    too_many = {"body": {"amount": 1, "all": [f"bnw-file:{large['id']}"] * 5}}
    assert agent.use(shop.pay, **too_many)["error"]["code"] == "too_large"
    assert agent.use(shop.pay, **upload)["state"] == "completed"
    assert [seen.json["note"] for seen in upstream.seen[2:]] == [encoded]


def test_decimals_keep_their_digits_through_every_door(served, upstream):
    shop, agent, numbers = (
        share_shop(served, upstream, *AUTO),
        McpAgent(served),
        "[12345678901234567.89,1.10]",
    )
    giving(upstream, numbers.encode(), "application/json")
    typed = f'{{"body": {{"amount": 1, "parts": {numbers}}}}}'
    ran = served.run("invoke", "call", shop.pay, "-", "--json", stdin=typed)
    assert numbers in upstream.seen[0].body.decode()
    waited = agent.post(shop.read, ITEM, wait=30)
    select = {"id": waited.json()["id"], "select": "reverse(sort(body))"}
    for text in (
        ran.out,
        served.run("invoke", "show", waited.json()["id"]).out,
        waited.text,
        agent.api.get(f"/invocations/{waited.json()['id']}").text,
        agent.send(message("tools/call", name="get_result", arguments=select)).text,
        Reader().sign_in().get(f"/invocations/{waited.json()['id']}/").text,
    ):
        assert numbers in "".join(text.split())


def test_a_file_is_sealed_backed_up_and_purged(make_node, upstream, tmp_path):
    old, new = make_node(), make_node()
    shop = share_shop(old, upstream, *AUTO)
    giving(upstream)
    call = old.bnw("invoke", "call", shop.read, "-", stdin=ITEM)
    [stored] = (old.home / "files").iterdir()
    assert b"plain words" not in stored.read_bytes()
    reader = Reader().sign_in()
    assert "Download the file" in reader.get(f"/invocations/{call['id']}/")
    download = reader.client.get(f"/invocations/{call['id']}/download/file/")
    assert (download.getvalue(), download["Content-Type"]) == (DATA, "application/octet-stream")

    backup = old.bnw("node", "backup", tmp_path)["file"]
    later = old.bnw("invoke", "call", shop.read, "-", stdin=ITEM)
    replaced = Path(old.bnw("node", "restore", backup)["replaced"])
    assert ((replaced / "files" / later["id"]).exists(), list(stored.parent.iterdir())) == (True, [stored])
    elsewhere = {"BACKEND": "django.core.files.storage.InMemoryStorage"}
    with mock.patch.object(settings, "BNW_FILE_STORAGE", json.dumps(elsewhere)):
        new.bnw("node", "restore", backup)
        assert saved(new, call, tmp_path) == DATA
    assert new.refused("invoke", "show", call["id"], "-o", tmp_path / "x")["code"] == "file_missing"

    whole = stored.read_bytes()
    for altered in (
        whole[:-1],
        whole[: 65 + 65552],
        (replaced / "files" / later["id"]).read_bytes()[:65] + whole[65:],
    ):
        stored.write_bytes(altered)
        assert old.refused("invoke", "show", call["id"], "-o", tmp_path / "x")["code"] == "bad_evidence"
    assert not (tmp_path / "x").exists()
    old.bnw("node", "retention", "0")
    assert not stored.exists()
    assert old.refused("invoke", "show", call["id"], "-o", tmp_path / "x")["code"] == "purged"


def test_another_node_fetches_a_file_once_and_an_older_one_is_told(served, node, upstream, tmp_path):
    shop = share_shop(served, upstream, "--mode", "auto", "--access", "contacts")
    introduce(served, node)
    giving(upstream)
    asking = ("invoke", "call", "--node", "shop", shop.read, "-", "--wait", "30")
    kept, lost = node.bnw(*asking, stdin=ITEM), node.bnw(*asking, stdin=ITEM)
    assert saved(node, kept, tmp_path) == DATA
    for call in (kept, lost):
        (served.home / "files" / call["id"]).unlink()
    assert saved(node, kept, tmp_path) == DATA
    assert node.refused("invoke", "show", lost["id"], "-o", tmp_path / "x")["code"] == "file_missing"

    def sign_as_released(keys, kind, claims, sign=envelopes.sign):
        return sign(keys, kind, {name: value for name, value in claims.items() if name != "files"})

    with mock.patch.object(envelopes, "sign", sign_as_released):
        assert "too old to fetch files" in node.bnw(*asking, stdin=ITEM)["error"]["message"]


def test_only_two_files_are_selected_from_at_once(served, upstream):
    shop, agent, reading, at_once = share_shop(served, upstream, *AUTO), McpAgent(served), [], []
    giving(upstream, b"[7]")
    call = agent.use(shop.read, **ITEM)

    def slowly(text):
        reading.append(text)
        at_once.append(len(reading))
        time.sleep(0.1)
        return json.loads(reading.pop())

    async def five(invocation):
        view = calling.View(calling.Selection("body[0]"), 0, "", 1000, takes_links=False)
        outcomes = (calling._presented(invocation, view, None, joined=False) for _ in range(5))
        return [each.result["structuredContent"]["output"] for each in await asyncio.gather(*outcomes)]

    with mock.patch("autopilot.doors.mcp.files.load_exact", slowly):
        assert asyncio.run(five(find_invocation(call["id"]))) == [7] * 5
    assert max(at_once) <= 2


def test_a_body_is_saved_where_there_is_no_file(served, upstream, tmp_path):
    shop, agent = share_shop(served, upstream, *AUTO), Agent(served)
    for data, media_type in ("id\r\nZoë\r\n".encode(), "text/csv"), (b'{"a":[1]}', "application/json"):
        giving(upstream, data, media_type)
        assert saved(served, agent.call(shop.read, ITEM), tmp_path) == data
        served.bnw("rest", "call", shop.read, "-", "-o", tmp_path / "direct", stdin=ITEM)
        assert (tmp_path / "direct").read_bytes() == data
