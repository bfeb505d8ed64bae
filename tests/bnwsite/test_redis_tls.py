import shutil
import subprocess

import pytest

from tests.autopilot.net.servers import self_signed
from tests.support import eventually, free_port
from tests.support.services import listens
from tests.support.shop import AUTO, Agent, payment, share_shop


@pytest.fixture
def redis_over_tls(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    self_signed("localhost", tmp_path)
    pem, port = tmp_path / "server.pem", free_port()
    tls = ["--tls-port", str(port), "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
    command = ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--save", "", *tls]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        eventually(lambda: listens(port))
        yield f"rediss://localhost:{port}/0", pem
        server.kill()


def test_a_worker_takes_calls_only_from_a_redis_whose_certificate_it_trusts(node, redis_over_tls, upstream):
    url, pem = redis_over_tls
    shop = share_shop(node, upstream, *AUTO)

    node.env["BNW_REDIS_URL"] = url
    node.spawn("worker")
    eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in node.log or "A worker is taking" in node.log, 60)
    assert "A worker is taking" not in node.log

    node.env["BNW_REDIS_URL"] = f"{url}?ssl_ca_certs={pem}"
    assert Agent(node.start()).call(shop.pay, payment())["state"] == "completed"
