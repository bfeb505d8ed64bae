"""The console's fields for an agent's client and answer size, and for a tool's default select."""

from tests.autopilot.doors.oauth.client import OAuthClient


def limits(node, name):
    shown = node.bnw("agent", "show", name)
    return [shown[key] for key in ("client", "max_answer", "wait", "max_name")]


def test_an_agent_gets_its_clients_configuration_and_limits(node, owner):
    page = owner.get("/agents/").press("Create its token", name="coder", client="codex")
    assert "[mcp_servers.bnw]" in page
    assert limits(node, "coder") == ["codex", 10_000, 45, 54]

    address = f"/agents/{node.bnw('agent', 'show', 'coder')['id']}/"
    assert owner.get(address).press("Save", max_answer="5").status == 422
    owner.get(address).press("Save", max_answer="30000")
    owner.get(address).press("Save", client="cursor")
    assert limits(node, "coder") == ["cursor", 30_000, 25, 55]
    owner.get(address).press("Save", client="", max_answer="")
    assert limits(node, "coder") == [None] * 4


def test_a_client_that_signs_in_gets_modest_limits(node, owner):
    OAuthClient(node, owner).sign_in(name="hosted")
    assert limits(node, "hosted") == ["other", 20_000, 25, 54]


def test_a_default_select_is_checked_kept_and_cleared(node, owner, shop):
    def saved(select):
        status = owner.get(f"/tools/{shop.read}/").press("Save terms", select=select).status
        return status, node.bnw("provider", "policy", shop.read)["capabilities"][0]["select"] or ""

    assert saved("body.name") == (200, "body.name")
    assert saved("body[") == (422, "body.name")
    assert saved("") == (200, "")
