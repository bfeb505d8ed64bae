"""What others built on the released version."""

import hashlib
import json
from pathlib import Path

from django.conf import settings

from autopilot.access.backend import Output, Preview, readiness_by_secrets
from autopilot.access.capabilities import Label, Tool, connect_service, publish
from autopilot.errors import InputRefused, NotSent
from autopilot.services.secrets import secret_value
from autopilot.store import write
from tests.released.interface import interface

MADE = Path(__file__).with_name("made")


def test_no_released_command_flag_route_field_or_name_has_gone():
    released = set((MADE / "interface.txt").read_text().splitlines())

    assert sorted(released - interface()) == []


def test_released_migrations_are_unedited():
    for line in (MADE / "migrations.sha256").read_text().splitlines():
        digest, name = line.split()
        assert hashlib.sha256((MADE.parents[2] / name).read_bytes()).hexdigest() == digest, name


class Greeter:
    """A backend as the released manual describes one. Never adapt it, or `add_greeter`, to a change."""

    def readiness(self, revision):
        return readiness_by_secrets((revision.config["secret"],))

    def prepare(self, revision, tool_input):
        if "name" not in tool_input:
            raise InputRefused("A name is needed.")
        return {**revision.config, "name": tool_input["name"]}

    def preview(self, prepared):
        return Preview("GREET", f"greeter:{prepared['name']}")

    def renew(self, revision):
        pass

    def send(self, prepared, timeout):
        if prepared["name"] == "nobody":
            raise NotSent("Nobody is there.")
        answer = {
            "text": f"{prepared['word']}, {prepared['name']}",
            "key": len(secret_value(prepared["secret"])),
        }
        return Output(json.dumps(answer).encode())


def add_greeter(word):
    config = {"word": word, "secret": "GREETER_KEY"}
    tool = Tool("greet", "greeter_greet", {"type": "object"}, config, Label("r", "settled"), "Greet someone")
    with write():
        service = connect_service("greeter", "tool.greeter", {"anything": ["of", "its", "own"]})
        [capability] = publish(service, [tool], by="the greeter's installer")
    return capability.id, capability.revision.number


def test_a_backend_written_for_the_release_works(node, monkeypatch):
    def greet(**tool_input):
        return node.bnw("invoke", "call", "greeter_greet", "-", stdin=tool_input)

    monkeypatch.setitem(settings.BNW_BACKENDS, "tool.greeter", f"{__name__}.Greeter")
    tool_id, _ = add_greeter("Hello")
    assert node.bnw("node", "audit")["entries"][0]["actor"] == "the greeter's installer"
    assert node.bnw("provider", "list")["capabilities"][0]["needs"] == "secret"
    node.bnw("provider", "secret", "set", "GREETER_KEY", stdin="twelve-chars")

    waiting = greet(name="Ann")
    assert node.bnw("provider", "queue")["invocations"][0]["request"]["url"] == "greeter:Ann"
    assert node.bnw("provider", "run", waiting["id"])["output"] == {"text": "Hello, Ann", "key": 12}

    node.bnw("provider", "policy", "greeter", "--mode", "ask", "--auto-up-to", "r")
    assert [add_greeter("Hello"), add_greeter("Hi")] == [(tool_id, 1), (tool_id, 2)]
    assert greet(name="Bo")["output"]["text"] == "Hi, Bo"
    assert [greet()["error"]["code"], greet(name="nobody")["error"]["code"]] == ["invalid_input", "not_sent"]

    node.bnw("provider", "remove", "greeter")
    assert node.bnw("provider", "list")["capabilities"] == []
