"""For each store: a toy source, and copies of it that hold only what one member of a group sees."""
