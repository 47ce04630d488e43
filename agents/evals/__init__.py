"""Measures a set-up: exams with known answers, and a model server that plays a script."""
