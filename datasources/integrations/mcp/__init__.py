"""Calls the tools of an MCP server, and signs in to it with OAuth."""
