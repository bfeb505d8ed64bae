"""The two official clients. `use(tools)` calls those at once, and gives their answers and its token."""

import asyncio
import json
import os
import shutil
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from mcp.shared.exceptions import MCPError


class WantsConsent(Exception):
    """The client has lost its access, and would send its person to the consent page again."""


class _Storage:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


async def _answer(client, tool):
    """None if the node knows no such tool for it."""
    try:
        return (await client.call_tool(tool, {"id": "1"})).structured_content
    except MCPError as error:
        if error.code != -32602:
            raise


@contextmanager
def python_client(site, metadata, document):
    storage, pages = _Storage(), []

    async def open_page(page):
        pages.append(page)

    async def callback():
        if len(pages) > 1:
            raise WantsConsent
        ended_at = await asyncio.to_thread(site.consent, pages[0])
        return AuthorizationCodeResult(**dict(parse_qsl(urlsplit(ended_at).query)))

    described = OAuthClientMetadata(**metadata)
    auth = OAuthClientProvider(
        site.mcp, described, storage, open_page, callback, client_metadata_url=document
    )

    async def call(tools):
        trust = ssl.create_default_context(cafile=site.certificate)
        async with (
            httpx2.AsyncClient(auth=auth, verify=trust, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(site.mcp, http_client=http)) as client,
        ):
            return await asyncio.gather(*(_answer(client, each) for each in tools))

    def use(tools):
        try:
            return runner.run(call(tools)), storage.tokens.access_token
        except Exception:
            if len(pages) > 1:
                raise WantsConsent from None
            raise

    with asyncio.Runner() as runner:
        yield use


@contextmanager
def typescript_client(site, metadata, document):
    script = shutil.copy(Path(__file__).with_name("client.mjs"), site.packages)
    command = ["node", script, json.dumps({"url": site.mcp, "metadata": metadata, "document": document})]
    env = {"PATH": os.environ["PATH"], "NODE_EXTRA_CA_CERTS": str(site.certificate)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as node:

        def use(tools):
            print(json.dumps(tools), file=node.stdin, flush=True)
            said = json.loads(node.stdout.readline())
            if "page" in said:
                raise WantsConsent
            return said["answers"], said["token"]

        try:
            print(site.consent(json.loads(node.stdout.readline())["page"]), file=node.stdin, flush=True)
            yield use
        finally:
            node.kill()
