"""Writes a result as a file, in constant memory."""
