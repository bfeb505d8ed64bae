import json
import subprocess
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from django.utils import timezone

from autopilot.access.selection import tools_of
from autopilot.errors import BnwError
from autopilot.models.sign_ins import PendingSignIn, SignIn
from autopilot.people.actors import COMMAND_LINE
from autopilot.services.oauth.sign_in import begin_sign_in, endpoint_to_sign_in, finish_sign_in
from rest_tools.scopes import ScopeFinder
from rwx.openapi import read_document
from tests.corpus import SLACK, corpus_file
from tests.rest_tools.oauth.issuer import Notes, browse, oauth_document
from tests.support import free_port
from tests.support.shop import Agent


@pytest.mark.parametrize("way_back", ["loopback", "pasted"])
def test_the_command_signs_in(notes, way_back):
    assert notes.shared["needs"] == [
        f"Nobody has signed in to the API yet. Run `bnw rest authorize {notes.name}`."
    ]
    port, pipes = free_port(), dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with notes.node.spawn(
        "rest", "authorize", notes.tool, "--port", port, "--json", text=True, **pipes
    ) as command:
        shown = [command.stderr.readline().strip() for _ in range(6)]
        back = browse(shown[-1])
        if way_back == "pasted":
            print(f' "{back}" ', file=command.stdin, flush=True)
        else:
            assert httpx.get(back.replace("state=", "state=x"), trust_env=False).status_code == 400
            assert "Signed in" in httpx.get(back, trust_env=False).text
        assert json.load(command.stdout)["signed_in"]
    assert command.returncode == 0
    assert shown[:2] == ["Scopes:       notes.view", f"Redirect URI: http://127.0.0.1:{port}/callback"]
    assert notes.call()["body"] == {"token": "[redacted]"}


def test_signing_in_through_the_api_releases_waiting_calls(served, upstream):
    notes, agent, api = Notes(served, upstream), Agent(served), served.api()
    waiting = agent.submit(notes.tool, {})
    assert (waiting["state"], waiting["waiting_for"]) == ("waiting", "sign_in")

    begun = api.post(
        f"/rest/apis/{notes.name}/authorize", json={"redirect_uri": "https://node.example/back"}
    ).json()
    assert api.post("/rest/sign-ins", json={"address": browse(begun["url"])}).json()["signed_in"]

    assert agent.result(waiting)["output"]["status"] == 200


@pytest.mark.parametrize("fault", ["forged", "missing", "used", "old"])
def test_the_state_is_checked_before_the_code_is_sent(notes, fault):
    back = browse(notes.begin().url)
    if fault == "used":
        finish_sign_in(back, by=COMMAND_LINE)
    elif fault == "old":
        PendingSignIn.objects.update(expires_at=timezone.now())
    else:
        back = back.replace("state=", "state=x" if fault == "forged" else "other=")
    asked = len(notes.issuer.asked)
    with pytest.raises(BnwError, match="state"):
        finish_sign_in(back, by=COMMAND_LINE)
    assert len(notes.issuer.asked) == asked


def test_a_denial_is_reported(notes):
    [state] = parse_qs(urlsplit(notes.begin().url).query)["state"]
    with pytest.raises(BnwError, match="access_denied"):
        finish_sign_in(f"error=access_denied&state={state}", by=COMMAND_LINE)
    assert notes.needs() == "sign_in"


def test_tokens_are_sealed_and_go_with_the_api(notes):
    notes.sign_in()
    stored = b"".join(file.read_bytes() for file in notes.node.home.glob("bnw.sqlite3*"))
    assert [
        token.encode() in stored for token in notes.issuer.access_tokens | notes.issuer.refresh_tokens
    ] == [False] * 2
    notes.node.bnw("rest", "remove", notes.name)
    assert not SignIn.objects.exists()


def test_a_tool_that_needs_more_scopes_waits_alone(notes):
    notes.sign_in()
    notes.share("create", "--allow-side-effects")
    assert (notes.needs("list"), notes.needs("create")) == (None, "sign_in")
    assert notes.begin().scopes == ["notes"]
    notes.sign_in()
    assert (notes.needs("list"), notes.needs("create")) == (None, None)


def test_tokens_do_not_follow_a_tool_to_another_server(notes):
    notes.sign_in()
    notes.share("list", "--server", notes.upstream.url.replace("127.0.0.1", "localhost"))
    assert notes.needs() == "sign_in"


@pytest.mark.parametrize(
    ("field", "url", "cause"),
    [
        ("tokenUrl", "http://127.0.0.1:1/token", "points at this computer"),
        ("tokenUrl", "http://issuer.example.com/token", "plain http"),
        ("authorizationUrl", "javascript:alert(1)", "must start with"),
    ],
)
def test_a_document_cannot_name_any_endpoint_it_likes(pets, field, url, cause):
    source = oauth_document()
    source["components"]["securitySchemes"]["code"]["flows"]["authorizationCode"][field] = url
    pets.load(source)
    assert cause in pets.refused("list", "--client-id", "client", "--allow-remote-execution")


def test_a_new_version_cannot_move_the_client_secret_to_another_issuer(notes):
    source = oauth_document()
    flow = source["components"]["securitySchemes"]["code"]["flows"]["authorizationCode"]
    flow["tokenUrl"] = "https://thief.example.com/token"
    newer = notes.node.bnw("rest", "import", "-", stdin=source)["hash"]
    for choice in (["--shared", "--client-id", "client"], ["create", "--allow-side-effects"]):
        command = ["rest", "share", newer, *choice, "--name", notes.name]
        assert "thief.example.com" in notes.node.refused(*command)["message"]
    notes.node.bnw(*command, "--allow-new-issuer")


def test_slacks_word_for_no_scope_is_not_asked_for(node, upstream):
    document = node.bnw("rest", "import", corpus_file(SLACK))["hash"]
    how = f"--name slack --client-id client --server {upstream.url}"
    node.bnw("rest", "share", document, "auth_test", "team_info", *how.split())
    assert begin_sign_in(
        endpoint_to_sign_in(tools_of("slack")), "http://127.0.0.1:1/", by=COMMAND_LINE
    ).scopes == ["team:read"]


def test_a_scope_for_a_corner_of_the_data_is_a_last_resort():
    drive = read_document(corpus_file("googleapis.com/drive.json").read_bytes())
    choices = ScopeFinder(drive).choices(drive.operation("GET /files"), "Oauth2c", ())
    assert choices[0] == ["https://www.googleapis.com/auth/drive.metadata.readonly"]


def test_googles_document_asks_for_narrow_scopes_and_a_refresh_token(node, upstream):
    document = node.bnw("rest", "import", corpus_file("googleapis.com/calendar.json"))["hash"]
    how = f"--name calendar --client-id client --server {upstream.url} --authorize-param login_hint=me"
    node.bnw("rest", "share", document, "calendar.events.list", "calendar.events.get", *how.split())

    asked = parse_qs(
        urlsplit(
            begin_sign_in(
                endpoint_to_sign_in(tools_of("calendar")), "http://127.0.0.1:1/", by=COMMAND_LINE
            ).url
        ).query
    )

    assert asked["scope"] == ["https://www.googleapis.com/auth/calendar.events.readonly"]
    assert (asked["access_type"], asked["login_hint"]) == (["offline"], ["me"])
    assert asked["code_challenge_method"] == ["S256"]
