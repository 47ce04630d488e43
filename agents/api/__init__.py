"""How programs reach Descant: REST, the WebSocket, server-sent events and the MCP server."""
