"""Services that Descant acts in. A folder per kind, behind one executor."""
