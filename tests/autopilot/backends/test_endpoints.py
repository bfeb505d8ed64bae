"""Consent and credentials, which MCP servers and models share. Nothing here opens a socket."""

import pytest

from autopilot.errors import NotSent
from autopilot.services import sending

MODEL = ("provider", "add-model", "llm", "--model", "tiny")
MCP = ("provider", "add-mcp", "box", "--all")
REMOTE = "--allow-remote-execution"


@pytest.fixture(autouse=True)
def asked(monkeypatch):
    urls = []

    def stream(method, url, **_):
        urls.append(url)
        raise NotSent("There is no network.")

    monkeypatch.setattr(sending, "stream", stream)
    return urls


@pytest.mark.parametrize("command", [MODEL, MCP], ids=["model", "mcp"])
@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["https://far.example/v1"], REMOTE),
        (["http://far.example/v1", REMOTE], "plain http"),
        (["https://10.1.2.3/v1", REMOTE], "--allow-private-network"),
        (["https://169.254.7.7/v1", REMOTE, "--allow-private-network"], "never called"),
        (["localhost:8080"], "must start with"),
        (["http://me:hunter2@localhost/v1"], "password"),
        (["http://localhost/v1?api_key=hunter2"], "--secret-query"),
        (["http://localhost/v1", "--header", "Authorization: Bearer hunter2"], "--secret-header"),
        (["http://localhost/v1", "--secret-env", "sk-hunter2"], "never by its value"),
        (["http://localhost/v1", "--header", "Host=other"], "not yours"),
        (["http://localhost/v1", "--secret-env", "A", "--secret-header", "authorization=B"], "twice"),
    ],
)
def test_refused_before_anything_is_sent(node, asked, command, flags, told):
    message = node.refused(*command, "--url", *flags)["message"]
    assert told in message
    assert "hunter2" not in message
    assert asked == []


def test_neither_consent_nor_credentials_move_to_another_origin(node):
    def secrets(*flags):
        return node.bnw(*MODEL, *flags)["capabilities"][0]["secrets"]

    assert secrets("--url", "https://one.example/v1", REMOTE, "--secret-env", "BOX_KEY") == ["BOX_KEY"]
    assert secrets("--url", "https://one.example/v2") == ["BOX_KEY"]
    assert node.refused(*MODEL, "--url", "https://two.example/v1")["code"] == "consent_required"
    assert secrets("--url", "https://two.example/v1", REMOTE) == []


def test_a_model_elsewhere_is_x_until_the_owner_says_otherwise(node):
    def letter(*flags):
        return node.bnw(*MODEL, *flags)["capabilities"][0]["letter"]

    assert letter("--url", "http://localhost:11434") == "r"
    assert letter("--url", "https://one.example/v1", REMOTE) == "x"
    assert [letter("--letter", "r"), letter()] == ["r", "r"]
    assert letter("--url", "https://two.example/v1", REMOTE) == "x"


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_a_models_address_as_people_give_it(node, asked, path):
    node.bnw(*MODEL, "--url", f" http://localhost:11434{path}")
    assert asked == ["http://localhost:11434/v1/models"]


def test_a_name_belongs_to_one_kind(node):
    node.bnw(*MODEL, "--url", "http://localhost:11434")
    assert node.refused("provider", "add-mcp", "llm", "--url", "http://localhost:1")["code"] == "name_taken"
