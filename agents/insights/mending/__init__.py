"""Drafts, checks and saves mends and exam items."""
