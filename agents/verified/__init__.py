"""Verified queries: questions that an operator has vouched for, which are answered without a model."""
