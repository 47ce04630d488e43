import os

from opentelemetry import trace

from config.ops.errors import SetupError


def start_tracing() -> None:
    """Sends spans by OTLP over HTTP, if OpenTelemetry's own variables name a collector."""
    if not any(os.environ.get(f"OTEL_EXPORTER_OTLP_{part}ENDPOINT") for part in ("", "TRACES_")):
        return
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise SetupError(
            "Tracing needs its extra. In Descant's folder, run `pip install '.[otel]'`."
        ) from None
    os.environ.setdefault("OTEL_SERVICE_NAME", "descant")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
