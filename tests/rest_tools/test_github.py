import json

from autopilot.crypto import envelopes
from autopilot.people.node import node_keys
from tests.corpus import GITHUB, corpus_file
from tests.support.shop import Agent, unique


def test_an_agent_opens_an_issue_through_githubs_real_document(served, upstream):
    upstream.answer = lambda _: (201, {"number": 7, "url": "answer-canary"})
    secret, name = unique("GITHUB_TOKEN"), unique("github")
    served.bnw("provider", "secret", "set", secret, stdin="ghp_provider_token")
    listing = served.bnw("rest", "import", corpus_file(GITHUB))
    how = f"--name {name} --server {upstream.url} --auth bearer --secret-env {secret} --allow-side-effects"
    policy = "--mode auto --access account"
    [tool] = served.bnw("rest", "share", listing["hash"], "issues/create", *f"{how} {policy}".split())[
        "capabilities"
    ]
    issue = {"title": "input-canary", "labels": ["bug"]}

    invocation = Agent(served).call(tool["id"], {"owner": "acme", "repo": "widgets", "body": issue})

    assert len(listing["operations"]) == 845
    [seen] = upstream.seen
    assert (seen.method, seen.target, seen.json) == ("POST", "/repos/acme/widgets/issues", issue)
    assert seen.headers["authorization"] == "Bearer ghp_provider_token"
    assert invocation["output"]["body"] == {"number": 7, "url": "answer-canary"}
    assert envelopes.verify(invocation["result"], "result", node_keys().public)["state"] == "completed"
    stored = b"".join(file.read_bytes() for file in served.home.glob("bnw.sqlite3*"))
    assert tool["id"].encode() in stored
    assert not any(text in stored for text in (b"input-canary", b"answer-canary", b"ghp_provider_token"))
    assert upstream.url not in json.dumps(invocation)
