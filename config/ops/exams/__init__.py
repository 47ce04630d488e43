"""Runs an exam for `descant eval`, and holds the exams that ship with Descant."""
