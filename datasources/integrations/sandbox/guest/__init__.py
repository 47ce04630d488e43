"""Runs inside the sandbox, on the toolset's Python and its standard library alone.

It travels with each request, so both back ends run the same code and never an older one.
"""
