"""Sends a conversation's events to the clients that are listening, by WebSocket or server-sent events."""
