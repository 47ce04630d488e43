"""Skills: instructions in Markdown that a turn is given when it needs them."""
