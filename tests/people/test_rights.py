"""Every route, as every kind of caller. The call and the agent in each address are ann's."""

import re

from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from autopilot.people.identities import find_identity

OWNER = {"owner"}
HERS = OWNER | {"ann"}
DECIDERS = OWNER | {"ada"}
PEOPLE = HERS | DECIDERS | {"bob"}
AGENT = {"ann-bot"}
ANYONE = PEOPLE | AGENT | {"nobody"}

TABLE = [
    (ANYONE, """healthz .well-known/bnw-card peer/v1/offers peer/v1/invocations peer/v1/result peer/v1/cancel
        peer/v1/file .well-known/oauth-protected-resource .well-known/oauth-authorization-server
        mcp/oauth/register mcp/oauth/token mcp/oauth/revoke decide/*/ sign-in/ sign-in/*/"""),
    (PEOPLE | AGENT, "api/v1/openapi.json api/v1/tools api/v1/tools/* api/v1/invocations"),
    (HERS | DECIDERS | AGENT, """api/v1/invocations/* api/v1/invocations/*/cancel
        api/v1/invocations/*/file api/v1/invocations/*/receipt"""),
    (PEOPLE, """api/v1/queue api/v1/queue/run api/v1/queue/decline api/v1/agents api/v1/me api/v1/credentials
        api/v1/credentials/* / pulse/ queue/ queue/run/ queue/decline/ invocations/ oauth/callback consent/
        agents/ credentials/ credentials/*/ credentials/*/remove/ settings/ settings/token/ settings/password/
        settings/notifications/ settings/notifications/test/ settings/notifications/off/
        settings/notifications/links/ sign-out/"""),
    (HERS | DECIDERS, """invocations/*/ invocations/*/download/*/ invocations/*/cancel/ invocations/*/run/
        invocations/*/decline/"""),  # The last two tell her on the call's page that she cannot.
    (DECIDERS, """api/v1/invocations/*/run api/v1/invocations/*/decline api/v1/invocations/*/provider-respond
        invocations/*/respond/"""),
    (HERS, """api/v1/agents/* api/v1/agents/*/token api/v1/people/*/token
        agents/*/ agents/*/rotate/ agents/*/remove/"""),
    ({"ann"}, "invocations/*/credential/"),
    (OWNER, """metrics api/v1/invocations/*/current api/v1/capabilities api/v1/capabilities/*
        api/v1/capabilities/*/policy api/v1/capabilities/*/grants api/v1/capabilities/*/revocations
        api/v1/mcp/listings api/v1/mcp/authorize api/v1/mcp/sign-ins api/v1/mcp/servers api/v1/models
        api/v1/secrets api/v1/secrets/* api/v1/rules api/v1/rules/* api/v1/rule-tests api/v1/audit
        api/v1/people api/v1/people/* api/v1/people/*/login api/v1/node api/v1/setup api/v1/nodes
        api/v1/nodes/* api/v1/nodes/*/offers api/v1/rest/documents api/v1/rest/documents/*
        api/v1/rest/documents/*/share api/v1/rest/apis api/v1/rest/apis/* api/v1/rest/apis/*/authorize
        api/v1/rest/labels/* api/v1/rest/sign-ins admin/ invocations/*/current/ invocations/*/grant/
        invocations/*/allow/ provide/ provide/mcp/ provide/model/ tools/ tools/*/ apis/*/ apis/*/terms/
        apis/*/grants/ apis/*/grant/ apis/*/revoke/ apis/*/remove/ apis/*/disconnect/ apis/*/sign-in/ rules/
        rules/add/ rules/*/edit/ rules/*/remove/ people/ people/*/ people/*/link/ people/*/remove/ contacts/
        contacts/*/ contacts/*/remove/ devices/ devices/*/ devices/*/remove/ secrets/ secrets/*/remove/ audit/
        settings/setup/ settings/setup/export/ settings/name/ settings/retention/ provide/rest/
        provide/rest/*/ provide/rest/*/connect/ provide/rest/*/delete/ provide/rest/*/overlays/
        apis/*/letters/ apis/*/document/ apis/*/document/fetch/ apis/*/document/*/"""),
]  # fmt: skip
RIGHTS = {route: callers for callers, routes in TABLE for route in routes.split()}


def routes(patterns, above=""):
    for each in patterns:
        route = above + re.sub(r"[\^\\]|\(.*", "", re.sub(r"<.*?>", "*", str(each.pattern)))
        if hasattr(each, "url_patterns") and route != "admin/":
            yield from routes(each.url_patterns, route)
        else:
            yield route or "/", getattr(getattr(each, "callback", None), "cls", None)


def test_the_table_lists_every_route():
    assert {route for route, _ in routes(get_resolver().url_patterns)} == RIGHTS.keys()


def test_each_route_admits_those_whom_the_table_names(team):
    call, sessions = team.ask("ann-bot", team.shop.read)["id"], {}
    for who in PEOPLE:
        sessions[who] = {name: each.value for name, each in team.console(who).client.cookies.items()}
    names = {"invocations": call, "agents": find_identity("ann-bot").id, "people": find_identity("ann").id}
    names |= {"credentials": team.own.name, "tools": team.shop.read, "download": "input"}

    clients = {
        who: Client(headers={"Host": "localhost", "Authorization": f"Bearer {team.tokens[who]}"})
        for who in ANYONE
    }

    def admits(who, method, route):
        path = "/" + re.sub(r"([\w-]+)/\*", lambda at: f"{at[1]}/{names.get(at[1], 'x')}", route).lstrip("/")
        client = clients[who]
        client.cookies.clear()
        client.cookies.load(sessions.get(who, {}))
        body = '{"text": "done"}' if route.endswith("respond") else "{}"
        with transaction.atomic():
            answer = client.generic(method, path, body, "application/json")
            transaction.set_rollback(True)
        is_hidden = answer.status_code == 404 and re.search(
            rb"no invocation|no agent|not for", answer.content
        )
        wants_sign_in = answer.get("Location", "").startswith("/sign-in/?next")
        is_refused = answer.status_code in (401, 403) and not route.startswith(("peer/", "mcp/"))
        return not (is_hidden or wants_sign_in or is_refused)

    wrong = {}
    for route, view in routes(get_resolver().url_patterns):
        for method in set(view().allowed_methods) - {"OPTIONS", "HEAD"} if view else [None]:
            tried = [method] if method else ["GET", "POST"]
            # A page that takes only one of the two answers the other alike for everyone who is signed in.
            admitted = {who for who in ANYONE if all(admits(who, each, route) for each in tried)}
            if admitted != RIGHTS[route]:
                wrong[method, route] = admitted ^ RIGHTS[route]
    assert wrong == {}
