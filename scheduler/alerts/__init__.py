"""Alerts: a metric is checked against a threshold on beat's tick, with no model, and tells once when it crosses."""
