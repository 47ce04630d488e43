"""Checks each figure of an answer against the stored results that it cites."""

from agents.harness.figures.checking import Checked, Figure, check

__all__ = ["Checked", "Figure", "check"]
