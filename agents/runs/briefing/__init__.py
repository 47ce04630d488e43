"""What a model is told besides the question. It goes in the turn's message, so the prefix never changes."""
