"""Helpers that belong to a process: its event loop, cache, locks, stop signals and telemetry."""
