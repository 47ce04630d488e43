"""Helpers with no state and no I/O."""
