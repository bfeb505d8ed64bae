import re
import socket
import time

import httpx
import pytest

from tests.support.shop import ASK, KEY, Agent, payment, share_shop, unique

FOR_AGENTS = {
    "GET /openapi.json",
    "GET /tools",
    "GET /tools/{name}",
    "GET /invocations",
    "POST /invocations",
    "GET /invocations/{id}",
    "POST /invocations/{id}/cancel",
    "GET /invocations/{id}/receipt",
    "GET /invocations/{id}/file",
    "GET /nodes/{name}/offers",
}


def test_every_route_needs_a_token_and_only_a_few_take_an_agents(served):
    paths = served.api().get("/openapi.json").json()["paths"]
    routes = [(method.upper(), path.removeprefix("/api/v1")) for path in paths for method in paths[path]]
    agent, revoked = Agent(served), Agent(served)
    served.bnw("agent", "remove", revoked.name)
    assert len(routes) > 25

    for method, path in routes:
        target = re.sub(r"{\w+}", "x", path)
        assert revoked.api.request(method, target).status_code == 401
        assert agent.api.request(method, target, headers={"Authorization": ""}).status_code == 401
        if f"{method} {path}" not in FOR_AGENTS:
            assert agent.api.request(method, target).status_code == 403, path


def test_an_agent_sees_its_own_invocations_and_tools_alone(served, upstream):
    shop = share_shop(served, upstream, "--mode", "ask")
    agent, other = Agent(served), Agent(served)
    served.bnw("provider", "grant", shop.pay, agent.name)
    invocation = agent.submit(shop.pay, payment())

    assert other.api.get(f"/invocations/{invocation['id']}").status_code == 404
    assert other.api.post(f"/invocations/{invocation['id']}/cancel").status_code == 404
    assert other.api.get("/invocations").json() == {"invocations": []}
    assert other.api.get(f"/tools/{shop.pay}").status_code == 404
    own_view = (
        agent.api.get(f"/tools/{shop.pay}").text + agent.api.get(f"/invocations/{invocation['id']}").text
    )
    assert "amount" in own_view
    assert upstream.url not in own_view
    assert shop.secret not in own_view


def test_the_owner_can_set_terms_and_decide_through_the_api(served, upstream):
    shop = share_shop(served, upstream)
    owner, name = served.api(), unique("bot")
    agent = served.api(owner.post("/agents", json={"name": name}).json()["token"])
    owner.put(f"/secrets/{shop.secret}", json={"value": "rotated-key-1"}).raise_for_status()
    owner.patch(f"/capabilities/{shop.name}/policy", json={"mode": "ask"}).raise_for_status()
    owner.post(f"/capabilities/{shop.pay}/grants", json={"holder": name}).raise_for_status()
    asked = agent.post("/invocations", json={"capability": shop.pay, "input": payment()}).json()

    assert asked["id"] in [each["id"] for each in owner.get("/queue?limit=1000").json()["invocations"]]
    assert owner.post(f"/invocations/{asked['id']}/run", json={"wait": 30}).json()["state"] == "completed"
    assert upstream.seen[0].headers["authorization"] == "Bearer rotated-key-1"
    everything = "".join(owner.get(path).text for path in ("/secrets", "/capabilities", "/audit"))
    assert shop.secret in everything
    assert "rotated-key-1" not in everything
    assert KEY not in everything


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b'{"capability": "a", "wiat": 1}', "wait"),
        (b'{"capability": "a", "wait": -1}', "wait"),
        (b'{"capability": "a", "capability": "b"}', "capability"),
        (b'{"capability": ', "column"),
        (b'{"capability": "a", "input": NaN}', "NaN"),
        (b"[" * 100_000, "nest"),
    ],
    ids=lambda value: value[:40] if isinstance(value, bytes) else None,
)
def test_a_faulty_body_is_refused_with_its_cause(served, body, complaint):
    answer = served.api().post("/invocations", content=body, headers={"Content-Type": "application/json"})

    assert answer.status_code == 400
    assert complaint in answer.json()["error"]["message"]


def test_an_input_over_the_limit_is_refused_and_not_stored(served, upstream):
    shop = share_shop(served, upstream, *ASK)
    agent = Agent(served)

    assert agent.post(shop.pay, payment(note="x" * (8 << 20))).status_code == 413
    assert agent.api.get("/invocations").json() == {"invocations": []}


@pytest.mark.parametrize("sent", [0, 300_000])
def test_senders_that_fall_silent_leave_threads_for_others(served, sent):
    fields = [
        "Host: localhost",
        f"Authorization: Bearer {Agent(served).token}",
        "Content-Type: application/json",
    ]
    lines = ["POST /api/v1/invocations HTTP/1.1", *fields, "Content-Length: 900000", "", " " * sent]
    head = "\r\n".join(lines).encode()
    senders = [socket.create_connection(("127.0.0.1", served.port)) for _ in range(30)]
    try:
        for sender in senders:
            sender.sendall(head)
        time.sleep(0.3)
        assert httpx.get(f"{served.url}/healthz", trust_env=False, timeout=20).status_code == 200
    finally:
        for sender in senders:
            sender.close()
