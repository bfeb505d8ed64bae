"""Other people's text stays text, and secrets stay unseen, on every page."""

import json
import re

from autopilot.admin import site
from autopilot.calls import follow
from autopilot.doors.console import schema_rows
from autopilot.invocations import decisions
from autopilot.models import Identity
from autopilot.people.actors import COMMAND_LINE
from tests.console.reader import ask
from tests.support.shop import ASK, KEY

ODD = '"><script>alert(1)</script>\u202e\u200b\x1b'


def test_every_page(node, owner, upstream):
    schema = {"type": "string", "description": ODD, "default": ODD}
    operation = {
        "operationId": "odd",
        "summary": ODD,
        "description": ODD,
        "tags": [ODD],
        "requestBody": {"content": {"application/json": {"schema": {"properties": {ODD: schema}}}}},
    }
    document = {
        "openapi": "3.1.0",
        "info": {"title": ODD, "version": ODD},
        "paths": {"/<b>\u202e": {"post": operation}},
    }
    stored = node.bnw("rest", "import", "-", stdin=json.dumps(document))["hash"]
    node.bnw("provider", "secret", "set", "items", stdin=KEY)
    how = ["--server", upstream.url, "--allow-side-effects", "--auth", "bearer", "--secret-env", "items"]
    node.bnw("rest", "share", stored, "--all", "--name", "items", *how, *ASK)
    token = node.bnw("agent", "add", "bot")["token"]
    node.bnw("provider", "notify", f"{upstream.url}/hook-{KEY}")
    upstream.answer = lambda _seen: (200, {ODD: ODD})
    waiting, declined, completed = (ask("bot", "items_odd", {"body": {ODD: ODD}}) for _ in range(3))
    decisions.decline(declined, ODD, by=COMMAND_LINE)
    assert follow(decisions.approve(completed, by=COMMAND_LINE), 10).state == "completed"

    showing = [f"/invocations/{each.id}/" for each in (waiting, declined, completed)]
    showing += [
        "/queue/",
        f"/invocations/{waiting.id}/respond/",
        "/tools/items_odd/",
        "/audit/",
        "/provide/rest/",
    ]
    showing += [f"/provide/rest/{stored}/", f"/provide/rest/{stored}/connect/?chosen=1"]
    showing += [f"/apis/items/{tab}" for tab in ("", "letters/", "document/", "grants/")]
    others = ["/", "/tools/", "/secrets/", "/settings/", "/agents/", "/admin/"]
    for model in site._registry:
        listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        others += [listing, *(f"{listing}{row.pk}/change/" for row in model.objects.all()[:2])]
    hidden = [KEY, token, *Identity.objects.values_list("token_hash", flat=True)]
    for url in showing + others:
        page = owner.get(url)
        assert page.status == 200, page
        assert not re.search("<script>|[\u202e\u200b\x1b]", re.sub(r"<input[^<>]*>", "", page.html)), url
        assert not any(secret in page.html for secret in hidden), url
        assert url in others or "<script>alert(1)</script>\\u{202e}" in page, page
    assert "direction-changing" in owner.get("/queue/")


def test_the_admin_changes_nothing_and_filters_by_no_hidden_column(node, owner, shop):
    token = owner.get("/agents/").html.partition('csrfmiddlewaretoken" value="')[2][:64]
    row = f"/admin/autopilot/capability/{shop.ids[shop.pay]}"
    for url in (f"{row}/change/", f"{row}/delete/", "/admin/autopilot/capability/add/"):
        assert owner.post(url, {"csrfmiddlewaretoken": token, "mode": "auto", "post": "yes"}).status == 403
    assert owner.get("/admin/autopilot/identity/?token_hash__startswith=a").status == 400
    assert owner.get("/admin/auth/user/").status == 404


def test_a_schema_that_refers_to_itself_is_shown_once():
    tree = {"type": "object", "required": ["name"], "properties": {"name": {"enum": ["a", "b"]}}}
    tree["properties"]["children"] = {"type": "array", "items": {"$ref": "#/$defs/Tree"}}
    schema = {"required": ["body"], "properties": {"body": {"$ref": "#/$defs/Tree"}}, "$defs": {"Tree": tree}}
    fields = schema_rows.shown(schema)["fields"]
    assert [(each.depth, each.name, each.type, each.required) for each in fields] == [
        (0, "body", "object", True),
        (1, "name", "any", True),
        (1, "children", "array of object", False),
    ]
    assert schema_rows.example_of(schema) == {"body": {"name": "a"}}
