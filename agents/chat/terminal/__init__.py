"""`descant chat`, and how `descant ask` and `descant query` print."""
