"""Commands as people type them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.shop import AUTO, payment, share_shop


def test_an_option_may_stand_between_arguments(node, make_node, upstream, tmp_path):
    shop = share_shop(node, upstream, *AUTO)
    file = tmp_path / "input.json"
    file.write_text(json.dumps(payment()))
    card = make_node().bnw("node", "id")["card"]

    shared = node.bnw("rest", "share", shop.name, "--dry-run", "POST /payments")
    called = node.bnw("invoke", "call", shop.pay, "--wait", "10", file)
    added = node.bnw("contact", "add", "friend", "--url", "http://127.0.0.1:1", card)

    assert [each["tool"] for each in shared["capabilities"]] == [shop.pay]
    assert called["state"] == "completed"
    assert (added["name"], added["url"]) == ("friend", "http://127.0.0.1:1")


def test_what_follows_two_dashes_is_no_option(node):
    assert "Cannot read --odd.json" in node.run("invoke", "call", "--wait", "1", "--", "t", "--odd.json").err


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        (["invoke", "call", "tool", "--wiat", "5"], "See `bnw invoke call --help`"),
        (["invoke", "call", "tool", '{"id": 1}'], "on standard input"),
        (["provider", "notify", "--test"], "bnw provider notify URL"),
        (["node", "retention", "90d"], "such as 90"),
    ],
)
def test_a_slip_is_answered_with_the_right_way(node, typed, advice):
    assert advice in node.refused(*typed)["message"]


def test_a_method_and_path_without_quotes_are_shown_with_them(node, upstream):
    shop = share_shop(node, upstream)

    assert '"POST /payments"' in node.refused("rest", "share", shop.name, "POST", "/payments")["message"]


def test_removing_a_secret_names_the_apis_that_it_stops(node, upstream):
    shop = share_shop(node, upstream)

    ran = node.run("provider", "secret", "remove", shop.secret)

    assert f"Calls to {shop.name} wait" in ran.out + ran.err


@pytest.mark.parametrize("typed", ["provider list --json", "provider lost --json", "provider list --help"])
def test_a_full_disk_for_the_output_gets_one_line(node, typed):
    with Path("/dev/full").open("w") as full:
        process = node.spawn(*typed.split(), stdout=full, stderr=subprocess.PIPE, text=True)

    assert process.communicate()[1] == "Error: The output could not be written: No space left on device.\n"
    assert process.returncode == 1


def test_a_closed_pipe_gets_one_line(node):
    reader, writer = os.pipe()
    os.close(reader)
    process = node.spawn("--help", stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)

    assert process.communicate()[1] == "Error: The output could not be written: Broken pipe.\n"
    assert process.returncode == 141


def test_a_home_whose_database_is_missing_does_not_begin_again_under_the_same_keys(node):
    node.bnw("node", "id")
    node.reconnect()
    (node.home / "bnw.sqlite3").unlink()

    assert "BNW_DATABASE_URL" in node.refused("agent", "list")["message"]
    assert not (node.home / "bnw.sqlite3").exists()
