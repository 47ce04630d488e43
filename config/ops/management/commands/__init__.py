"""A file for each `descant` command."""
