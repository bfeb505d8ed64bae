"""Tries an installed `bnw` from outside the checkout. scripts/try-install runs this."""

import json
import re
import signal
import subprocess
import sys

import httpx


def try_console(url):
    with httpx.Client(base_url=url, follow_redirects=True, trust_env=False) as browser:
        page = browser.get("/").raise_for_status().text
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page)
        assert any(".css" in asset for asset in assets), page
        for asset in assets:
            assert browser.get(asset).raise_for_status().content, asset


def main(bnw):
    with subprocess.Popen([bnw, "up", "--demo", "--port", "0", "--json"], stdout=subprocess.PIPE) as node:
        try:
            welcome = json.loads(node.stdout.readline())
            try_console(welcome["url"])
            invocation = json.loads(subprocess.check_output(welcome["demo_call"], shell=True))
            assert invocation["output"]["body"], invocation
        finally:
            node.send_signal(signal.SIGINT)
    assert node.returncode == 0, node.returncode
    print("The installed node served its console and completed a call.")


if __name__ == "__main__":
    main(sys.argv[1])
