"""The chat page and the widget that a host embeds. The client itself is in `static/chat`."""
