"""`descant init`: from a database to a first checked answer."""
