"""Starts, prepares and ends Descant's own processes, with the servers that they need."""
