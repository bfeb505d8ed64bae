import pytest

from autopilot.services.secrets import secret_value
from tests.support.shop import Agent, payment, share_shop


def write_secrets(node, content, mode=0o600):
    path = node.home / "provider-secrets.env"
    path.write_bytes(content)
    path.chmod(mode)


@pytest.mark.parametrize(
    "value", ["a+b/c=", 'it\'s "quoted"', "${HOME} # not a comment", "back\\slash\\n", "é\nline"]
)
def test_a_value_comes_back_as_given_and_is_never_shown(node, value):
    stored = node.run("provider", "secret", "set", "A_KEY", stdin=f"{value}\r\n")
    node.bnw("provider", "secret", "set", "B_KEY", stdin="other")

    assert secret_value("A_KEY") == value
    assert value not in stored.out + stored.err + node.run("provider", "secret", "list").out
    assert (node.home / "provider-secrets.env").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("options", [(), ("--dry-run",)])
@pytest.mark.parametrize(("value", "warns"), [("key\n", False), ("a\nb", True), ("key\u200b", True)])
def test_storing_a_value_that_cannot_be_sent_warns(node, value, warns, options):
    stored = node.run("provider", "secret", "set", "A_KEY", *options, stdin=value)

    assert ("cannot be sent" in stored.err) == warns


@pytest.mark.parametrize(
    "content",
    [
        b"A_KEY=abc",
        b"\xef\xbb\xbfA_KEY=abc\r\n",
        b"# mine\n\nexport A_KEY = 'abc'  # old\n",
        b'B=1\rA_KEY="abc"\r',
    ],
)
def test_a_file_edited_by_hand_reads_the_same_and_can_still_be_changed(node, content):
    write_secrets(node, content)
    assert secret_value("A_KEY") == "abc"

    node.bnw("provider", "secret", "set", "OTHER", stdin="new")
    assert (secret_value("A_KEY"), secret_value("OTHER")) == ("abc", "new")
    node.bnw("provider", "secret", "remove", "A_KEY")
    assert b"abc" not in (node.home / "provider-secrets.env").read_bytes()


def test_the_file_wins_over_the_environment(node, monkeypatch):
    monkeypatch.setenv("A_KEY", "from the environment")
    assert secret_value("A_KEY") == "from the environment"

    node.bnw("provider", "secret", "set", "A_KEY", stdin="from the file")
    assert secret_value("A_KEY") == "from the file"


def test_a_file_that_others_can_read_is_not_used(node, upstream):
    shop = share_shop(node, upstream, "--mode", "auto")
    (node.home / "provider-secrets.env").chmod(0o640)

    assert "chmod 600" in node.refused("provider", "secret", "set", "MORE", stdin="x")["message"]
    assert "chmod 600" in node.refused("rest", "call", shop.pay, "-", stdin=payment())["message"]
    assert node.bnw("invoke", "call", shop.pay, "-", stdin=payment())["waiting_for"] == "secret"
    assert upstream.seen == []


@pytest.mark.parametrize(
    ("content", "complaint"),
    [(b"A=1\n\nB='sk-unclosed\n", "Line 3 of"), ("A=sk-1".encode("utf-16"), "Save it as UTF-8")],
)
def test_a_broken_file_is_named_without_its_content(node, content, complaint):
    write_secrets(node, content)

    message = node.refused("provider", "secret", "list")["message"]

    assert complaint in message
    assert "sk-" not in message


@pytest.mark.parametrize("arguments", [["A_KEY", "sk-live-1"], ["A_KEY=sk-live-1"], ["sk-live-1"]])
def test_a_value_typed_as_an_argument_is_refused_and_not_repeated(node, arguments):
    ran = node.run("provider", "secret", "set", *arguments)

    assert ran.code == 1
    assert "sk-live-1" not in ran.out + ran.err


def test_commands_know_of_a_secret_that_only_the_running_node_has(make_node, upstream):
    node = make_node()
    shop = share_shop(node, upstream)
    node.bnw("provider", "secret", "remove", shop.secret)
    node.env[shop.secret] = "the-service-manager-has-it"
    node.start()

    node.bnw("provider", "policy", shop.pay, "--mode", "auto", "--access", "account")

    assert Agent(node).call(shop.pay, payment())["state"] == "completed"
    assert upstream.seen[0].headers["authorization"] == "Bearer the-service-manager-has-it"
