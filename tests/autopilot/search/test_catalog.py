import hashlib
import os
import subprocess
import sys

import pytest

from autopilot.models import Capability, Embedding
from autopilot.search import catalog, encoder
from autopilot.search.catalog import VECTOR_VERSION, Embedder, embed_shared_tools, search_tools
from tests.autopilot.doors.mcp.client import McpAgent
from tests.support import eventually
from tests.support.shop import share_shop

BY_MEANING_ONLY = "remittance"


@pytest.fixture
def shop(node, upstream):
    catalog._searched.clear()
    return share_shop(node, upstream)


@pytest.fixture
def broken_model(monkeypatch, tmp_path):
    (tmp_path / "encoder.onnx").write_bytes(b"cut short")
    monkeypatch.setattr(encoder, "MODEL", tmp_path / "encoder.onnx")
    encoder.load_encoder.cache_clear()
    yield
    encoder.load_encoder.cache_clear()


def found(query):
    revisions = tuple(Capability.objects.order_by("tool").values_list("revision", flat=True))
    return [each.name for each in search_tools(revisions, (), query, 5)]


def test_a_running_node_comes_to_find_a_tool_by_its_meaning(served, upstream):
    shop = share_shop(served, upstream)
    agent = McpAgent(served, granted=[shop.name])

    # Other tests' shops are open to it too.
    assert eventually(lambda: agent.found(BY_MEANING_ONLY))[0].endswith("_sendPayment")


def test_a_revision_is_embedded_once_for_each_version(shop):
    embed_shared_tools()
    kept, outdated = Embedding.objects.all()[:2]
    Embedding.objects.filter(pk=outdated.pk).update(vector=b"old", version="older")
    assert outdated.revision.capability.tool in found(outdated.revision.summary)
    Embedding.objects.filter(pk=kept.pk).update(vector=b"kept")

    embed_shared_tools()

    assert Embedding.objects.get(pk=kept.pk).vector == b"kept"
    assert Embedding.objects.get(pk=outdated.pk).vector == outdated.vector


def test_nothing_is_embedded_until_somebody_is_likely_to_search(node, shop):
    few, many = Embedder(most_listed=64), Embedder(most_listed=2)
    many.catch_up()
    McpAgent(node)
    few.catch_up()
    assert not Embedding.objects.exists()

    many.catch_up()
    assert Embedding.objects.all().delete()[0] == 3

    found("payment")
    few.catch_up()
    assert Embedding.objects.count() == 3


def test_an_agent_that_must_search_has_its_few_tools_embedded_beforehand(node, shop):
    McpAgent(node, "--tool-list", "search")
    Embedder(most_listed=64).catch_up()
    assert found(BY_MEANING_ONLY) == [shop.pay]


def test_without_the_model_search_says_so_once_and_uses_words(shop, broken_model, caplog):
    embed_shared_tools()
    embed_shared_tools()

    assert found("send a payment") == [shop.pay]
    assert found(BY_MEANING_ONLY) == []
    assert caplog.text.count("by words alone") == 1


def test_a_process_can_exit_while_it_embeds(node, shop):
    script = """if True:
        import threading, time, django
        django.setup()
        from autopilot.models import Embedding
        from autopilot.search.catalog import embed_shared_tools
        def again_and_again():
            while True:
                embed_shared_tools()
                Embedding.objects.update(version="older")
        embed_shared_tools()
        threading.Thread(target=again_and_again, daemon=True).start()
        time.sleep(0.2)
    """

    ran = subprocess.run(
        [sys.executable, "-c", script], env={**os.environ, "BNW_HOME": str(node.home)}, timeout=60
    )

    assert ran.returncode == 0


def test_the_vectors_version_names_the_shipped_model():
    assert hashlib.sha256(encoder.MODEL.read_bytes()).hexdigest()[:8] == VECTOR_VERSION.partition("-")[0]
