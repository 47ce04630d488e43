"""Ties log lines and spans to their run. Neither ever holds a tenant's text."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from opentelemetry import context, trace

_tracer = trace.get_tracer("descant")


@contextmanager
def step(run_id: UUID, kind: str, **attributes: Any) -> Iterator[None]:
    """A run's id is its trace's, so steps join up across workers and retries with nothing passed between them."""
    run = trace.SpanContext(
        run_id.int, run_id.int % 2**64, is_remote=True, trace_flags=trace.TraceFlags(trace.TraceFlags.SAMPLED)
    )
    with span(kind, trace.set_span_in_context(trace.NonRecordingSpan(run)), **attributes):
        yield


@contextmanager
def span(name: str, parent: context.Context | None = None, **attributes: Any) -> Iterator[None]:
    with _tracer.start_as_current_span(
        name, parent, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as own:
        try:
            yield
        except Exception as error:
            own.set_status(trace.StatusCode.ERROR, type(error).__name__)  # Its text may quote data.
            raise


def here() -> context.Context:
    """For a span on another thread."""
    return context.get_current()


class AddRunId(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        trace_id = trace.get_current_span().get_span_context().trace_id
        record.run_id = str(UUID(int=trace_id)) if trace_id else None
        record.in_run = f" (run {UUID(int=trace_id)})" if trace_id else ""
        return True


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "run_id": getattr(record, "run_id", None),
            "message": record.getMessage(),
        }
        return json.dumps(
            line | ({"exception": self.formatException(record.exc_info)} if record.exc_info else {})
        )
