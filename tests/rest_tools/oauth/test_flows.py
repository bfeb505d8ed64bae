"""Issuers that differ from their document, or have none."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from autopilot.errors import BnwError
from autopilot.people.actors import COMMAND_LINE
from autopilot.services.oauth.sign_in import finish_sign_in
from tests.rest_tools.oauth.issuer import PASSWORD, Notes, browse, oauth_document
from tests.support.upstream import Upstream

AS_ANN = ("--username", "ann", "--password-env", "PASSWORD")
EXPIRED = 0


def declaring(scheme):
    return oauth_document() | {"components": {"securitySchemes": {"code": scheme}}}


def code_flow(**changes):
    flow = {"authorizationUrl": "/oauth/authorize", "tokenUrl": "/oauth/token", "scopes": {}} | changes
    return declaring({"type": "oauth2", "flows": {"authorizationCode": flow}})


BEARER = declaring({"type": "http", "scheme": "bearer"})
OPENID = declaring({"type": "openIdConnect", "openIdConnectUrl": "/.well-known/openid-configuration"})


def test_the_password_grant_gets_and_renews_tokens_and_tries_a_wrong_password_once(node, upstream):
    node.bnw("provider", "secret", "set", "PASSWORD", stdin="mistyped")
    document = declaring({"type": "oauth2", "flows": {"password": {"tokenUrl": "/oauth/token"}}})
    notes = Notes(node, upstream, *AS_ANN, document=document)

    assert [notes.failed()["code"] for _ in range(2)] == ["sign_in_needed", "not_ready"]
    assert "mistyped" not in node.run("provider", "list").out

    node.bnw("provider", "secret", "set", "PASSWORD", stdin=PASSWORD)
    notes.issuer.expires_in = 30
    assert [notes.call()["body"] for _ in range(2)] == [{"token": "[redacted]"}] * 2
    assert len(notes.issuer.access_tokens) == 2


def test_a_client_with_no_user_signs_in_at_a_password_flows_endpoint(node, upstream):
    document = declaring({"type": "oauth2", "flows": {"password": {"tokenUrl": "/oauth/token"}}})
    notes = Notes(node, upstream, document=document)

    assert notes.call()["status"] == 200
    assert [each["grant_type"] for each in notes.issuer.asked] == ["client_credentials"]


@pytest.mark.parametrize("flag", ["--token-param", "--authorize-param"])
def test_a_token_endpoint_and_its_audience_by_hand(node, upstream, flag):
    how = ("--token-url", f"{upstream.url}/oauth/token", flag, "audience=urn:notes")
    notes = Notes(node, upstream, *how, document=BEARER)

    assert notes.call()["status"] == 200
    assert notes.issuer.asked == [{"grant_type": "client_credentials", "audience": "urn:notes"}]


@pytest.mark.parametrize("way", ["by hand", "issuer", "document"])
def test_endpoints_that_no_flow_declares(node, upstream, way):
    url = upstream.url
    how = {
        "by hand": f"--authorization-url {url}/oauth/authorize --token-url {url}/oauth/token",
        "issuer": f"--issuer {url}/",
        "document": "",
    }[way]
    notes = Notes(node, upstream, *how.split(), document=OPENID if way == "document" else BEARER)

    notes.sign_in(EXPIRED)
    asked = len(upstream.seen)

    assert notes.call()["status"] == 200
    assert [seen.path for seen in upstream.seen[asked:]] == ["/oauth/token", "/notes"]


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ("--client-id c", "Give --issuer, or --token-url"),
        ("--client-id c --token-url URL --oauth-flow authorization-code", "needs --authorization-url"),
        ("--token-url URL --oauth-flow password", "takes --username and --password-env"),
        ("--token-url URL --username ann", "go together"),
        ("--token-url URL --authorization-url URL", "needs --client-id"),
        ("--issuer URL --token-param grant_type=x", "cannot set grant_type"),
        ("--issuer URL --token-param api_key=x", "looks like a credential"),
        ("--issuer URL --token-at cookie.sid", "--token-at is such as"),
    ],
)
def test_what_is_missing_is_named(pets, how, told):
    how = how.replace("URL", pets.upstream.url)
    assert told in pets.refused("listPets", "--server", pets.upstream.url, "--auth", "oauth", *how.split())


def test_discovery_cannot_move_the_client_secret_to_another_issuer(node, upstream):
    notes = Notes(node, upstream, "--oauth-flow", "client-credentials", document=OPENID)
    assert notes.call()["status"] == 200

    with Upstream() as other:
        notes.issuer.metadata = {"token_endpoint": f"{other.url}/token"}
        assert node.refused("rest", "authorize", notes.name)["code"] == "consent_required"
        assert other.seen == []


@pytest.mark.parametrize("iss", ["", "&iss=https://other.example"])
def test_a_code_from_another_issuer_is_not_sent(node, upstream, iss):
    notes = Notes(node, upstream, document=OPENID)
    notes.issuer.metadata = {"authorization_response_iss_parameter_supported": True}

    with pytest.raises(BnwError, match="another issuer"):
        finish_sign_in(browse(notes.begin().url) + iss, by=COMMAND_LINE)

    assert notes.issuer.asked == []
    finish_sign_in(f"{browse(notes.begin().url)}&iss={upstream.url}", by=COMMAND_LINE)


@pytest.mark.parametrize("refusal", [{"error": "unauthorized_client"}, {"error": "invalid_client_id"}, b""])
def test_the_client_secret_is_tried_in_the_form(notes, refusal):
    notes.issuer.meddle = lambda answer: (
        answer() if "client_secret" in notes.issuer.asked[-1] else (400, refusal)
    )
    notes.sign_in(EXPIRED)

    assert (notes.call()["status"], len(notes.issuer.asked)) == (200, 3)


def test_the_form_can_be_forced(node, upstream):
    notes = Notes(node, upstream, "--client-auth", "post")
    notes.sign_in()

    assert ["client_secret" in form for form in notes.issuer.asked] == [True]


@pytest.mark.parametrize(
    ("flow", "wanted"),
    [
        ({"scopes": {"offline_access": ""}}, {"scope": "notes.view offline_access"}),
        ({"authorizationUrl": "https://login.xero.com/a"}, {"scope": "notes.view offline_access"}),
        ({"authorizationUrl": "https://x.com/a"}, {"scope": "notes.view offline.access"}),
        (
            {"authorizationUrl": "https://auth.atlassian.com/a"},
            {"scope": "notes.view offline_access", "audience": "api.atlassian.com", "prompt": "consent"},
        ),
    ],
)
def test_a_refresh_token_is_asked_for(node, upstream, flow, wanted):
    address = Notes(node, upstream, document=code_flow(**flow)).begin().url

    assert wanted.items() <= dict(parse_qsl(urlsplit(address).query)).items()


def test_a_narrower_grant_holds_up_only_the_tools_that_lack_a_scope(notes):
    notes.share("create", "--allow-side-effects")
    notes.issuer.changing(scope="notes.view")

    assert notes.sign_in().not_granted == ["notes"]
    assert (notes.needs("list"), notes.needs("create")) == (None, "sign_in")

    notes.share("--shared", "--scope", "notes")
    assert "not granted: notes." in notes.sign_in().caveats
    assert notes.needs("create") is None


@pytest.mark.parametrize("beside_a_bot", [False, True])
def test_slacks_token_for_a_user_is_read(node, upstream, beside_a_bot):
    notes = Notes(node, upstream, *["--token-at", "body.authed_user.access_token"] * beside_a_bot)
    bot = {"access_token": "the-bots"} if beside_a_bot else {}
    notes.issuer.meddle = lambda answer: (200, {"ok": True, "authed_user": answer()[1], **bot})
    notes.sign_in(EXPIRED)
    notes.issuer.meddle = lambda answer: answer()

    assert (notes.call()["status"], notes.issuer.refreshes) == (200, 1)
