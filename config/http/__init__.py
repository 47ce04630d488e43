"""What surrounds the API in a web process: ASGI wrappers, probes, telemetry and the OpenAPI document."""
