import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.autopilot.doors.mcp.client import McpAgent, message
from tests.support import eventually
from tests.support.shop import ASK, KEY, payment, share_shop
from tests.support.upstream import Upstream

PARENT = "00f067aa0ba902b7"


def traceparent(digit):
    return f"00-{digit * 32}-{PARENT}-01"


def spans_at(collector):
    batches = [ExportTraceServiceRequest.FromString(seen.body) for seen in collector.seen]
    return [
        span
        for batch in batches
        for process in batch.resource_spans
        for scope in process.scope_spans
        for span in scope.spans
    ]


@pytest.fixture
def collector():
    with Upstream(lambda _: (200, b"")) as server:
        yield server


def test_a_callers_trace_goes_through_the_wait_and_the_worker(make_node, upstream, collector):
    otel = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "50"}
    node = make_node("workers", env=otel).start()
    shop, agent = share_shop(node, upstream, *ASK), McpAgent(node)
    private = payment(note="for-nobodys-eyes")

    def by_mcp(amount, headers=None, **params):
        arguments = {"name": shop.pay, "arguments": payment(amount), "wait": 0}
        agent.send(message("tools/call", name="call_tool", arguments=arguments, **params), headers)

    body = {"capability": shop.pay, "input": private}
    agent.api.post("/invocations", json=body, headers={"traceparent": traceparent("a")})
    by_mcp(1, {"traceparent": traceparent("b")})
    by_mcp(2, {"traceparent": traceparent("b")}, _meta={"traceparent": traceparent("c")})
    by_mcp(3, {"traceparent": "nonsense"})
    for each in node.bnw("invoke", "list")["invocations"]:
        node.bnw("provider", "run", each["id"])

    eventually(lambda: len(spans_at(collector)) == 12)
    for digit in "abc":
        own = {span.name: span for span in spans_at(collector) if span.trace_id.hex() == digit * 32}
        call, wait, run = own[f"call {shop.pay}"], own["wait"], own["run"]
        assert call.parent_span_id.hex() == PARENT
        assert wait.parent_span_id == run.parent_span_id == call.span_id
        assert call.start_time_unix_nano < wait.end_time_unix_nano == run.start_time_unix_nano
    sent = b"".join(seen.body for seen in collector.seen)
    assert not any(text.encode() in sent for text in ("for-nobodys-eyes", KEY, upstream.url))
    assert not any("traceparent" in seen.headers for seen in upstream.seen)
