"""What the SQL stores have in common. Nothing here imports a driver or a parser."""
