"""The REST routes, a file for each subject. They change state only through a package's `actions`."""
