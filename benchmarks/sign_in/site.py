"""A node behind nginx as deploy/nginx.conf has it, a client's site beside it, and a person in Chromium."""

import json
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.autopilot.net.servers import self_signed
from tests.console.browser.steps import check_accessibility, press
from tests.support import eventually, free_port
from tests.support.node import Node
from tests.support.services import listens
from tests.support.shop import AUTO, share_shop
from tests.support.upstream import Upstream

TOKEN_SECONDS = 6
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    {node}
    server {{
        listen 127.0.0.1:{port} ssl; access_log off; log_not_found off; root site; default_type text/html;
        ssl_certificate server.pem; ssl_certificate_key server.pem;
    }}
}}
"""


class Site(ExitStack):
    def __init__(self, packages, screenshots=None):
        super().__init__()
        self.packages, self._screenshots, self._signed_in = packages, screenshots, False

    def start(self):
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.certificate = self.folder / "certificate.pem"
        self.certificate.write_text(self_signed("localhost", self.folder)[1])
        port, other_port = free_port(), free_port()
        self.url, self.other = f"https://localhost:{port}", f"https://localhost:{other_port}"
        # A client in a browser goes by another name than the node's, so that it counts as another site.
        self.mcp, self.web_client = f"{self.url}/mcp", f"https://127.0.0.1:{other_port}"
        env = {"BNW_ACCESS_TOKEN_SECONDS": str(TOKEN_SECONDS), "SSL_CERT_FILE": str(self.certificate)}
        self.node = Node(self.folder / "home", env={"BNW_PUBLIC_URL": self.url, **env})
        self.callback(self.node.close)
        self.loopback = self.enter_context(Upstream())
        self.shop, self.withheld = (share_shop(self.node, self.loopback, *AUTO) for _ in range(2))
        self.node.start()
        self._link = self.node.bnw("node", "login")["url"]
        self._start_nginx(port, other_port)
        # Playwright keeps to one thread, and holds an event loop there.
        self._thread = self.enter_context(ThreadPoolExecutor(1))
        self.callback(self.in_browser, self.in_browser(self._open_browser).close)

    def _start_nginx(self, port, other_port):
        shipped = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
        for old, new in {
            "127.0.0.1:8400": f"127.0.0.1:{self.node.port}",
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/ssl/bnw/fullchain.pem": "server.pem",
            "/etc/ssl/bnw/privkey.pem": "server.pem",
        }.items():
            assert old in shipped, old
            shipped = shipped.replace(old, new)
        (self.folder / "nginx.conf").write_text(_NGINX.format(node=shipped, port=other_port))
        (self.folder / "site").mkdir()
        (self.folder / "site/callback").write_text("<title>Connected</title>")
        nginx = self.enter_context(subprocess.Popen(["nginx", "-p", self.folder, "-c", "nginx.conf"]))
        self.callback(nginx.terminate)
        eventually(lambda: listens(port))

    def _open_browser(self):
        stack = ExitStack()
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = stack.enter_context(chromium.launch(executable_path=shutil.which("chromium")))
        self.tab = browser.new_context(ignore_https_errors=True).new_page()
        return stack

    def in_browser(self, work, *arguments):
        return self._thread.submit(work, *arguments).result()

    def publish(self, name, metadata):
        address = f"{self.other}/{name}.json"
        (self.folder / f"site/{name}.json").write_text(json.dumps({"client_id": address, **metadata}))
        return address

    def consent(self, page):
        """Allows reading in one of the two services. Returns the address at which the browser ends up."""
        return self.in_browser(self._consent, page)

    def _consent(self, page):
        tab = self.tab
        tab.goto(page)
        if not self._signed_in:
            assert "/sign-in/" in tab.url, tab.url
            tab.goto(self._link)
            press(tab, "Sign in")
            tab.wait_for_url("**/consent/**")
            self._signed_in = True
            self._look_at_page()
        tab.get_by_role("checkbox", name=self.withheld.name).uncheck()
        press(tab, "Allow")
        tab.wait_for_url(lambda url: not url.startswith(self.url))
        return tab.url

    def _look_at_page(self):
        for name, width, height in (("phone", 375, 700), ("desktop", 1280, 900)):
            self.tab.set_viewport_size({"width": width, "height": height})
            check_accessibility(self.tab)
            if self._screenshots:
                self.tab.screenshot(path=Path(self._screenshots) / f"consent-{name}.png", full_page=True)
