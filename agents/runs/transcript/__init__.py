"""The messages that a model is sent: how a step records, stores and shortens them."""
