"""OpenTelemetry spans for a call, its wait and its run.

They are made from the stored times when the call ends, by whichever process ends it. So a trace outlasts
a restart, and costs a waiting call nothing. No span holds an input, an answer or an address.
"""

import logging
import os
import re
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING

from autopilot.models import Invocation, State

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

logger = logging.getLogger(__name__)

_TRACEPARENT = re.compile("00-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def kept_traceparent(given: object) -> str:
    """One that is malformed is ignored, as W3C Trace Context asks."""
    return given if _is_wanted() and isinstance(given, str) and _TRACEPARENT.fullmatch(given) else ""


def export_trace(call: Invocation) -> None:
    if not (_is_wanted() and (tracer := _tracer())):
        return
    from opentelemetry.trace import SpanKind, StatusCode, set_span_in_context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    assert call.finished_at
    facts = {
        "bnw.invocation": call.id,
        "bnw.tool": call.tool,
        "bnw.requester": call.requester_id,
        "bnw.state": str(call.state),
        "error.type": call.error_code,
        "http.response.status_code": call.status,
    }
    parent = TraceContextTextMapPropagator().extract({"traceparent": call.traceparent})
    attributes = {name: value for name, value in facts.items() if value}
    whole = tracer.start_span(
        f"call {call.tool}", parent, SpanKind.SERVER, attributes, start_time=_ns(call.created_at)
    )
    if call.state == State.FAILED or call.answered_error:
        whole.set_status(StatusCode.ERROR)
    inside = set_span_in_context(whole)
    tracer.start_span("wait", inside, start_time=_ns(call.created_at)).end(
        _ns(call.started_at or call.finished_at)
    )
    if call.started_at:
        tracer.start_span("run", inside, SpanKind.CLIENT, start_time=_ns(call.started_at)).end(
            _ns(call.finished_at)
        )
    whole.end(_ns(call.finished_at))


@cache
def _is_wanted() -> bool:
    return any(map(os.environ.get, _ENDPOINTS))


@cache
def _tracer() -> "Tracer | None":
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        logger.warning("No traces are sent: install BNW with the extra `otel`.")
        return None
    # Not the global provider, through which libraries would send spans of their own, with whatever in them.
    name = os.environ.get("OTEL_SERVICE_NAME", "bnw")
    try:
        provider = TracerProvider(resource=Resource.create({"service.name": name}))
        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    except Exception:  # A call has just ended, and must not suffer for it.
        logger.exception("No traces are sent: an OTEL_ setting is wrong.")
        return None
    return provider.get_tracer("bnw")


def _ns(moment: datetime) -> int:
    return round(moment.timestamp() * 1e6) * 1000
