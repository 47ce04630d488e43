"""Draws a result with Vega-Lite. Names and cells reach it only as data and titles, never as expressions."""
