"""A node with an owner, the approver ada, and the members ann and bob, who each have an agent."""

from django.test import Client

from tests.console.reader import Reader
from tests.support.shop import share_shop


class Team:
    def __init__(self, node, upstream):
        self.node, self.tokens = node, {"owner": node.bnw("node", "token")["token"], "nobody": "none"}
        terms = ("--mode", "ask", "--access", "members")
        self.shop, self.own = (
            share_shop(node, upstream, *terms),
            share_shop(node, upstream, *terms, "--per-person"),
        )
        for name, role in (("ada", "approver"), ("ann", "member"), ("bob", "member")):
            self.tokens[name] = node.bnw("person", "add", name, "--role", role)["token"]
        for name in ("ann", "bob"):
            self.tokens[f"{name}-bot"] = node.bnw("agent", "add", f"{name}-bot", "--person", name)["token"]

    def api(self, who, method, path, **body):
        client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {self.tokens[who]}"})
        return getattr(client, method)(
            f"/api/v1/{path}", body, "application/json" if method != "get" else False
        )

    def ask(self, who, tool):
        return self.api(who, "post", "invocations", capability=tool, input={"id": "7"}).json()

    def state(self, call):
        shown = self.api("owner", "get", f"invocations/{call['id']}").json()
        return shown["waiting_for"] or shown["state"]

    def console(self, who):
        reader = Reader()
        reader.get(self.node.bnw("person", "login", who)["link"]).press("Sign in")
        return reader
