"""Boards: answers kept as tiles, which are worked out afresh under each viewer's own rights, with no model."""
