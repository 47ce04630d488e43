class SetupError(Exception):
    """Something that the operator must mend. The command line prints it as one line."""
