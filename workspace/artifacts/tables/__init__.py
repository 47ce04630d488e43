"""Reads a table as people save it. What could mean two things is refused, and what is left out is noted."""
