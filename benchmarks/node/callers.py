"""MCP callers that take little of the CPU which they share with the server under test."""

import asyncio
import itertools
import json
import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_numbers = itertools.count(1)


@dataclass(frozen=True)
class Target:
    port: int
    tool: str
    arguments: Callable[[int], dict[str, Any]]  # No two calls are alike.
    token: str = ""


@dataclass
class Timings:
    latencies: list[float] = field(default_factory=list)
    seconds: float = 0.0

    def add(self, other: "Timings") -> None:
        self.latencies += other.latencies
        self.seconds += other.seconds

    @property
    def p50(self) -> float:
        return statistics.median(self.latencies) * 1000

    @property
    def p99(self) -> float:
        return statistics.quantiles(self.latencies, n=100)[98] * 1000

    @property
    def per_second(self) -> float:
        return len(self.latencies) / self.seconds


def measure(target: Target, *, calls: int, callers: int = 1) -> Timings:
    """Each caller makes its next call when it has the last one's answer. Every answer is checked."""
    return asyncio.run(_measure(target, calls, callers))


async def _measure(target: Target, calls: int, callers: int) -> Timings:
    timings, left = Timings(), iter(range(calls))

    async def caller() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", target.port)
        for _ in left:
            request = _request(target)
            started = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            timings.latencies.append(time.perf_counter() - started)
            result = json.loads(body)["result"]
            if result.get("isError") or '"path"' not in json.dumps(result["structuredContent"]):
                raise RuntimeError(f"The call did not bring the upstream's answer: {body[:400]!r}")
        writer.close()

    started = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(callers)))
    timings.seconds = time.perf_counter() - started
    return timings


def _request(target: Target) -> bytes:
    number = next(_numbers)
    params = {"name": target.tool, "arguments": target.arguments(number)}
    body = json.dumps({"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params})
    head = [
        "POST /mcp HTTP/1.1",
        f"Host: 127.0.0.1:{target.port}",
        "Accept: application/json, text/event-stream",
        "Content-Type: application/json",
        "MCP-Protocol-Version: 2025-06-18",
        f"Content-Length: {len(body)}",
        *([f"Authorization: Bearer {target.token}"] if target.token else []),
    ]
    return "\r\n".join([*head, "", body]).encode()
