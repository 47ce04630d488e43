"""Pages and skills, and how they are embedded, searched and recalled."""
