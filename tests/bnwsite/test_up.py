import json
import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.autopilot.doors.mcp.client import McpAgent
from tests.support import eventually, free_port
from tests.support.shop import AUTO, Agent, payment, share_shop


def failure_of(node, *arguments):
    process = node.spawn(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    [line] = process.communicate(timeout=60)[0].splitlines()
    assert process.returncode == 1
    return line


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_demo_starts_from_nothing_and_its_printed_call_returns_data(make_node):
    node = make_node(fresh=True)
    for _ in range(2):
        node.start("--demo")
        command = re.findall(r"^ +(curl .*)$", node.log, re.MULTILINE)[-1]

        invocation = json.loads(subprocess.check_output(command, shell=True))

        assert (invocation["state"], invocation["output"]["status"]) == ("completed", 200)
        assert invocation["output"]["body"]
        assert node.stop() == 0
    assert stat.S_IMODE(node.home.stat().st_mode) == 0o700
    assert stat.S_IMODE((node.home / "keys.json").stat().st_mode) == 0o600
    assert {each["letter"] for each in node.bnw("provider", "list")["capabilities"]} == {"r", "w", "x"}
    assert "Traceback" not in node.log
    assert "only with --demo" not in node.log
    assert "only with --demo" in node.start().log


def test_commands_take_the_running_nodes_address_and_never_another_database(make_node):
    node = make_node("postgres")
    assert node.bnw("node", "id")["url"] == ""
    node.env["BNW_PUBLIC_URL"] = "https://bnw.example.com"
    node.start("--no-worker")

    del node.env["BNW_PUBLIC_URL"]
    assert node.bnw("node", "id")["url"] == "https://bnw.example.com"
    assert node.bnw("node", "login")["url"].startswith("https://bnw.example.com/")
    node.database_url = ""
    assert "The running node uses PostgreSQL" in node.refused("agent", "list")["message"]


def test_a_second_node_on_the_same_home_gets_one_line(served):
    assert "already running" in failure_of(served, "up", "--port", free_port())


def test_a_taken_port_gets_one_line(node):
    with socket.create_server(("127.0.0.1", node.port)):
        assert f"Port {node.port} is taken" in failure_of(node, "up", "--port", node.port)


def test_a_setting_that_makes_no_sense_is_named_and_not_repeated(node):
    node.env["BNW_DATABASE_URL"] = "mysql://me:hunter2@host/bnw"

    line = failure_of(node, "up")

    assert "BNW_DATABASE_URL" in line
    assert "hunter2" not in line


def test_ctrl_c_lets_a_running_call_finish_and_answers_its_caller(make_node, upstream):
    node = make_node("workers").start()  # The worker gets the signal too.
    shop = share_shop(node, upstream, *AUTO)
    agent = Agent(node)
    upstream.hold()

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(agent.call, shop.pay, payment())
        eventually(lambda: upstream.seen, 60)
        os.killpg(node.process.pid, signal.SIGINT)
        eventually(lambda: "Stopping once" in node.log)
        assert agent.api.get(f"{node.url}/healthz").json()["error"]["code"] == "stopping"
        upstream.release()

    assert answer.result()["state"] == "completed"
    assert node.process.wait(30) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize("way", ["embedded", "workers"])
def test_a_stopping_node_fails_its_probe_and_keeps_answering(make_node, upstream, way):
    node = make_node(way)
    shop = share_shop(node, upstream, *AUTO)
    if way == "workers":
        node.spawn("worker")
    agent = McpAgent(node.start("--no-worker"))
    upstream.hold()
    running = agent.submit(shop.pay, payment())
    eventually(lambda: upstream.seen, 60)

    node.process.terminate()
    eventually(lambda: agent.api.get(f"{node.url}/healthz").status_code == 503)
    eventually(lambda: "Stopping once" in node.log)
    assert [each["code"] for each in node.bnw("node", "status")["problems"]][:1] == ["stopping"]
    late = agent.submit(shop.read, {"id": "1"})
    assert agent.get(running, wait=0.5)["state"] == "running"
    upstream.release()

    assert agent.result(running)["state"] == "completed"
    assert agent.use("get_result", id=running["id"])["state"] == "completed"
    assert httpx.get(f"{node.url}/sign-in/", trust_env=False).status_code == 200
    assert node.process.wait(30) == 0
    assert (node.bnw("invoke", "show", late["id"])["waiting_for"], len(upstream.seen)) == ("slot", 1)
    assert "Traceback" not in node.log


def test_probes_answer_to_any_host_name(served):
    api = served.api()
    for host in ("web:8400", "my_web", "10.0.0.7:8400"):
        for path, status in (("healthz", 200), ("metrics", 200), ("healthz/", 400), ("", 400)):
            assert api.get(f"{served.url}/{path}", headers={"Host": host}).status_code == status
    assert httpx.get(f"{served.url}/metrics", headers={"Host": "web"}, trust_env=False).status_code == 401


def test_health_is_public_and_metrics_are_the_owners(served, upstream):
    shop = share_shop(served, upstream, *AUTO)
    agent = Agent(served)
    invocation = agent.call(shop.pay, payment())

    assert httpx.get(f"{served.url}/healthz", trust_env=False).json() == {"ok": True}
    assert httpx.get(f"{served.url}/metrics", trust_env=False).status_code == 401
    assert agent.api.get(f"{served.url}/metrics").status_code == 403
    metrics = served.api().get(f"{served.url}/metrics").text
    assert float(re.search(r'^bnw_invocations{state="completed"} (.+)$', metrics, re.MULTILINE)[1]) >= 1
    eventually(lambda: f"invocation {invocation['id']} {shop.pay} completed" in served.log)


def test_a_foreign_host_name_is_refused(served):
    answer = served.api().get("/tools", headers={"Host": "rebound.example"})

    assert answer.status_code == 400
    assert "BNW_PUBLIC_URL" in answer.text
    assert "rebound.example" not in served.log


def test_manage_py_finds_nothing_to_warn_of_behind_https(node):
    manage = Path(__file__).parents[2] / "manage.py"
    env = {**os.environ, "BNW_HOME": str(node.home), "BNW_PUBLIC_URL": "https://bnw.example.com"}
    command = [sys.executable, manage, "check", "--deploy", "--fail-level", "WARNING"]

    ran = subprocess.run(command, env=env, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stderr
    assert "no issues" in ran.stdout
