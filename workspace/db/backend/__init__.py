"""Django's PostgreSQL back end, adapted to workers that have more threads than connections."""
