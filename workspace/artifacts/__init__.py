"""Files that a conversation made or was given, with their storage and links."""
