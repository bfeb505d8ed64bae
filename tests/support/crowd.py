"""Agents that keep calling a node through both doors, and that retry as careful callers would."""

import http.client
import itertools
import json
import threading
import time
from collections import defaultdict

from tests.support.shop import payment


class _Unavailable(ConnectionError):
    """The node cannot reach its database, and may or may not have stored the call."""


class Crowd:
    """Each call carries a number of its own, which also chooses its tool.

    A caller repeats a call until it has begun: over the API with the same idempotency key, and over MCP as it
    is. It does not wait long for the outcome, since an interrupted call has none for some seconds.
    """

    def __init__(self, node, tools, tokens, size):
        self.told = defaultdict(set)  # For each number, the (id, signed result) of each answer.
        self.surprises = []
        self.retries = {"api": 0, "mcp": 0}  # After an answer was lost.
        self.size, self._port, self._tools = size, node.port, tools
        self._numbers = itertools.count(1)
        self._stopping = threading.Event()
        doors = itertools.cycle(itertools.product(tokens, ["api", "mcp"]))
        self._callers = [
            threading.Thread(target=self._keep_calling, args=next(doors), daemon=True) for _ in range(size)
        ]

    def start(self):
        for caller in self._callers:
            caller.start()

    def stop(self):
        self._stopping.set()
        for caller in self._callers:
            caller.join()

    def _keep_calling(self, token, door):
        # Not httpx, which would take as much CPU as the node does.
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=120)
        ask = {"api": self._over_api, "mcp": self._over_mcp}[door]
        number, wait = next(self._numbers), 1
        try:
            while not self._stopping.is_set():
                try:
                    call, result = ask(connection, token, number, wait)
                except (OSError, http.client.HTTPException) as error:
                    connection.close()
                    if not isinstance(error, ConnectionRefusedError):
                        self.retries[door] += 1
                        wait = 0
                    time.sleep(0.5 if isinstance(error, _Unavailable) else 0.1)
                    continue
                self.told[number].add((call["id"], result))
                wait = 1
                if call["state"] != "queued":
                    number = next(self._numbers)
        except Exception as error:
            self.surprises.append(f"call {number} over {door}: {error!r}")
        finally:
            connection.close()

    def _over_api(self, connection, token, number, wait):
        body = {"capability": self._tool_for(number), "input": payment(number), "wait": wait}
        call = _post(connection, "/api/v1/invocations", token, body, {"Idempotency-Key": str(number)})
        return call, call["result"]

    def _over_mcp(self, connection, token, number, wait):
        params = {"name": self._tool_for(number), "arguments": payment(number)}
        if not wait:
            params = {"name": "call_tool", "arguments": {**params, "wait": 0}}
        body = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
        headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-06-18"}
        answer = _post(connection, "/mcp", token, body, headers)
        assert "result" in answer, answer
        call = answer["result"]["structuredContent"]
        if "id" not in call:
            assert call["error"]["code"] == "database_unavailable", call
            raise _Unavailable
        return call, answer["result"].get("_meta", {}).get("bnw/result")

    def _tool_for(self, number):
        return self._tools[number % len(self._tools)]


def _post(connection, path, token, body, headers):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **headers}
    connection.request("POST", path, json.dumps(body).encode(), headers)
    answer = connection.getresponse()
    content = answer.read()
    if answer.status == 503:
        raise _Unavailable
    assert answer.status == 200, (answer.status, content)
    return json.loads(content)
