"""The dashboard and the lists: what they say, and what they cost."""

import json
import re

from django.core.cache import cache
from django.db import connection
from django.test.utils import CaptureQueriesContext

from autopilot.calls import follow
from autopilot.crypto.cards import sign_card
from autopilot.crypto.keys import Keys
from autopilot.doors.console import history
from autopilot.invocations import decisions
from autopilot.models import Role
from autopilot.people.actors import COMMAND_LINE
from autopilot.setup.nodes import add_node
from tests.console.reader import ask
from tests.rest_tools.oauth.issuer import oauth_document
from tests.support.shop import AUTO, payment


def test_the_dashboard_counts_calls_and_failures(node, owner, shop, upstream):
    node.bnw("provider", "policy", shop.read, *AUTO)
    follow(ask("bot", shop.read, {"id": "1"}), 10)
    upstream.answer = lambda _seen: (401, {})
    follow(ask("bot", shop.read, {"id": "2"}), 10)
    ask("bot", shop.pay, payment())
    assert (
        "Waiting for you 1 Calls in 24 hours 3 Failures in 24 hours 1 API errors in 24 hours 0 Tools shared 3"
        in owner.get("/")
    )


def test_the_dashboard_leads_to_a_missing_secret(node, owner, shop):
    assert "needs a secret" not in owner.get("/")
    node.bnw("provider", "secret", "remove", shop.secret)
    assert f"{shop.name} needs a secret, for 3 tools. Not set: {shop.secret}" in owner.get("/")
    assert "Missing" in owner.get(f"/tools/{shop.pay}/")
    owner.get(f"/secrets/?name={shop.secret}").press("Store it", value="another-key")
    assert "needs a secret" not in owner.get("/")


def test_history_filters_and_pages(node, owner, shop, monkeypatch):
    def listed(page):
        return re.findall(r'href="/invocations/(\w+)/"', page.html)

    other = node.bnw("agent", "add", "other")["id"]
    declined = decisions.decline(ask("bot", shop.pay, payment()), by=COMMAND_LINE).id
    completed = follow(
        decisions.approve(ask("bot", shop.rename, {"id": "1", "body": {"name": "a"}}), by=COMMAND_LINE), 10
    ).id
    read = ask("other", shop.read, {"id": "1"}).id
    expected = {
        "": [read, completed, declined],
        f"tool={shop.name}": [read, completed, declined],
        "tool=PAYMENT": [declined],
        "outcome=declined": [declined],
        "outcome=rejected": [],
        "outcome=completed": [completed],
        "outcome=provider": [read],
        "letter=r": [read],
        f"requester={other}": [read],
        "outcome=nonsense": [],
    }
    assert {query: listed(owner.get(f"/invocations/?{query}")) for query in expected} == expected
    monkeypatch.setattr(history, "PAGE_SIZE", 2)
    assert f'href="?before={completed}"' in owner.get("/invocations/").html
    assert listed(owner.get(f"/invocations/?before={completed}")) == [declined]


def _grow(node, upstream, shop, count):
    """That many of all that the console lists."""
    document = oauth_document()
    document["paths"] = {f"/notes/{n}": {"get": {"security": [{"code": ["notes"]}]}} for n in range(count)}
    stored = node.bnw("rest", "import", "-", stdin=json.dumps(document))["hash"]
    how = ["--server", upstream.url, "--auth", "oauth", "--client-id", "client"]
    tool = node.bnw("rest", "share", stored, "--all", "--name", "notes", *how)["capabilities"][0]["tool"]
    for number in range(count):
        name = f"n{count}-{number}"
        node.bnw("agent", "add", name)
        node.bnw("provider", "grant", "notes", name)
        node.bnw("provider", "secret", "set", f"S{count}_{number}", stdin="value")
        add_node(Role.CONTACT, sign_card(Keys.generate(), f"c{name}").envelope, {}, by=COMMAND_LINE).apply()
        ask(name, shop.pay, payment())
        decisions.decline(ask(name, tool, {}), by=COMMAND_LINE)
    own = ["/", "/queue/", "/invocations/", "/tools/", "/agents/", "/contacts/", "/secrets/", "/audit/"]
    of_api = [f"/apis/notes/{tab}" for tab in ("", "grants/", "letters/", "document/", "sign-in/")]
    models = ("capability", "grant", "identity", "invocation", "revision")
    admin = [f"/admin/autopilot/{model}/" for model in models]
    return [*own, *of_api, *admin, f"/tools/{tool}/", f"/provide/rest/{stored}/"]


def _queries(owner, url):
    owner.get(url)  # Loads documents, which a process does once.
    cache.clear()
    with CaptureQueriesContext(connection) as queries:
        assert owner.get(url).status == 200
    return [each["sql"] for each in queries]


def test_no_list_makes_more_queries_for_more_rows(node, owner, shop, upstream):
    node.bnw("rest", "import", "-", stdin=json.dumps(oauth_document()))
    few = [len(_queries(owner, url)) for url in _grow(node, upstream, shop, 1)]
    urls = _grow(node, upstream, shop, 4)
    assert {url: len(_queries(owner, url)) for url in urls} == dict(zip(urls, few, strict=True))


def test_the_queue_and_the_dashboard_never_read_the_whole_history(owner, shop):
    asked = ask("bot", shop.pay, payment())
    narrowed = f"/queue/?kept={asked.id}&requester=bot&tool={shop.name}"
    for sql in [
        sql for url in ("/", "/queue/", narrowed, f"/invocations/{asked.id}/") for sql in _queries(owner, url)
    ]:
        with connection.cursor() as cursor:
            plan = " ".join(row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}"))
        newest_few = "USING INDEX invocation_by_age" in plan and "LIMIT" in sql and "WHERE" not in sql
        assert "SCAN autopilot_invocation" not in plan or newest_few, sql
        assert "'failed'" not in sql or "invocation_by_error" in plan, sql
