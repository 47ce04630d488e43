"""Metrics: each defined once, compiled to ordinary guarded queries, and explained when it moves. Knows no model."""
