"""Text files that a member or their agent keeps, with their versions. Memory lives here."""
