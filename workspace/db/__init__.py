"""How Descant talks to its own PostgreSQL database, where the ORM alone is not enough."""
