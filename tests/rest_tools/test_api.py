import json

from tests.rest_tools.pets import document
from tests.support.shop import Agent, unique


def test_the_owner_imports_shares_labels_and_removes(served, upstream):
    api, name = served.api(), unique("pets")
    upstream.answer = lambda _: (200, document() | {"info": {"title": name}})
    fetched = api.post("/rest/documents", json={"url": f"{upstream.url}/openapi.json"}).json()
    pasted = api.post("/rest/documents", json={"text": json.dumps(upstream.answer(None)[1])}).json()
    path = f"/rest/documents/{pasted['hash']}"
    assert fetched | {"unread_files": pasted["unread_files"]} == pasted == api.get(path).json()

    asked = {"operations": ["listPets"], "server": upstream.url, "fixed": {"owner": "acme"}}
    shared = api.post(
        f"{path}/share", json=asked | {"auth": "none", "mode": "auto", "access": "account"}
    ).json()
    [tool] = shared["capabilities"]
    assert Agent(served).call(tool["id"], {})["state"] == "completed"
    assert upstream.seen[-1].target == "/pets?owner=acme"
    assert name in [each["name"] for each in api.get("/rest/apis").json()["apis"]]

    api.patch(f"/rest/labels/{name}", json={"letters": {"listPets": None}}).raise_for_status()
    assert api.get(f"/rest/labels/{name}").json()["operations"][0]["confirmed"]
    assert api.get(f"/rest/labels/{name}?with_letter=x&search=listPets").json()["operations"] == []
    together = api.patch(f"/rest/labels/{name}", json={"where": {"search": "listPets"}, "letter": None})
    assert [each["operation_id"] for each in together.json()["operations"]] == ["listPets"]
    assert api.delete(f"/rest/apis/{name}").json()["removed"] == [{"id": tool["id"], "tool": tool["tool"]}]
    assert api.delete(path).status_code == 204


def test_no_route_reads_a_local_file(served, tmp_path):
    file = tmp_path / "pets.json"
    file.write_text(json.dumps(document()))
    for body in ({"url": str(file)}, {"url": file.as_uri()}, {"text": str(file)}, {"file": str(file)}):
        assert served.api().post("/rest/documents", json=body).status_code == 400


def test_every_route_is_described_and_is_the_owners_alone(served):
    paths = served.api().get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, item in paths.items() if "/rest/" in path for method in item]
    agent = Agent(served).api
    statuses = [agent.request(method, served.url + path, json={}).status_code for method, path in routes]
    assert statuses == [403] * 10
