"""Real servers, installed on first use, that run for as long as any command needs them."""

from config.ops.processes.embedded.attach import attached

__all__ = ["attached"]
