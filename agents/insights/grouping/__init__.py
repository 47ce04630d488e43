"""Puts the questions that went badly into groups by meaning. It loads the embedder, so only workers import it."""
